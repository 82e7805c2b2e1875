import { wordSet } from "../../text/strings.ts";
import type { Dialect } from "./dialect.ts";

// Built-in functions that change nothing, run no SQL that they are given, open no file and do not wait. Each dialect has
// its own list, because a name that one server has built in is free for anybody's function on another. Syntax that looks
// like a call, such as CAST and EXISTS, is listed too.

const EVERYWHERE = `abs acos asin atan atan2 avg cast ceil ceiling coalesce concat concat_ws cos count cume_dist degrees
  dense_rank exists exp first_value floor format json_array json_object lag last_value lead length ln log log10 lower ltrim
  max min mod nth_value ntile nullif octet_length percent_rank pi pow power radians rank replace round row_number rtrim sign
  sin sqrt substr substring sum tan trim upper date time`;

const POSTGRES = [
  // Syntax and conversions.
  `all any some array row cube rollup grouping greatest least extract overlay position normalize system bernoulli
  current_time current_timestamp localtime localtimestamp timestamp timestamptz interval bool int2 int4 int8 float4 float8
  numeric text varchar name oid regclass num_nonnulls num_nulls pg_typeof pg_input_is_valid`,
  // Numbers and aggregates.
  `acosd acosh asind asinh atan2d atand atanh cbrt cosd cosh cot cotd div erf erfc factorial gcd lcm min_scale random
  random_normal scale sind sinh tand tanh trim_scale trunc width_bucket any_value array_agg bit_and bit_or bit_xor bool_and
  bool_or corr covar_pop covar_samp every mode percentile_cont percentile_disc range_agg range_intersect_agg regr_avgx
  regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy stddev stddev_pop stddev_samp
  string_agg var_pop var_samp variance`,
  // Text and bytes.
  `ascii bit_count bit_length btrim casefold char_length character_length chr convert convert_from convert_to crc32 decode
  encode get_bit get_byte initcap left like_escape lpad md5 parse_ident quote_ident quote_literal quote_nullable
  regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array
  regexp_split_to_table regexp_substr repeat reverse right rpad set_bit set_byte sha224 sha256 sha384 sha512 split_part
  starts_with string_to_array string_to_table strpos to_ascii to_bin to_char to_hex to_number to_oct translate unistr
  gen_random_uuid uuidv4 uuidv7 uuid_extract_timestamp uuid_extract_version`,
  // Time.
  `age clock_timestamp date_add date_bin date_part date_subtract date_trunc isfinite justify_days justify_hours
  justify_interval make_date make_interval make_time make_timestamp make_timestamptz now statement_timestamp timeofday
  timezone to_date to_timestamp transaction_timestamp`,
  // Arrays, ranges and enums.
  `array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position array_positions
  array_prepend array_remove array_replace array_reverse array_sample array_shuffle array_sort array_to_string array_upper
  cardinality generate_series generate_subscripts trim_array unnest daterange int4range int8range numrange tsrange
  tstzrange multirange datemultirange int4multirange int8multirange nummultirange tsmultirange tstzmultirange isempty
  lower_inc lower_inf upper_inc upper_inf range_merge enum_first enum_last enum_range`,
  // JSON and XML.
  `array_to_json row_to_json to_json to_jsonb json json_arrayagg json_objectagg json_exists json_query json_scalar
  json_serialize json_table json_value jsonb_contains jsonb_exists jsonb_exists_all jsonb_exists_any jsonb_insert
  jsonb_object jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array jsonb_path_query_first
  jsonb_pretty jsonb_set jsonb_set_lax xmlagg xmlcomment xmlconcat xmlforest xml_is_well_formed xpath xpath_exists`,
  `agg array_elements array_elements_text array_length build_array build_object each each_text extract_path
  extract_path_text object_agg object_keys populate_record populate_recordset strip_nulls to_record to_recordset
  typeof`.replace(/\w+/g, "json_$& jsonb_$&"),
  // Text search, addresses and geometry.
  `array_to_tsvector numnode phraseto_tsquery plainto_tsquery querytree setweight strip to_tsquery to_tsvector ts_headline
  ts_lexize ts_rank ts_rank_cd tsvector_to_array websearch_to_tsquery abbrev broadcast family host hostmask inet_merge
  inet_same_family masklen netmask network set_masklen area box center circle diameter height line lseg npoints point
  polygon radius width`,
  // The catalogue and the session.
  `acldefault aclexplode col_description current_database current_query current_schema current_schemas current_setting
  currval lastval format_type getdatabaseencoding inet_client_addr inet_client_port inet_server_addr inet_server_port
  obj_description oidvectortypes row_security_active shobj_description to_regclass to_regcollation to_regnamespace
  to_regoper to_regoperator to_regproc to_regprocedure to_regrole to_regtype version pg_current_snapshot txid_current_snapshot`,
  `char_max_length char_octet_length datetime_precision expandarray index_position interval_type numeric_precision
  numeric_precision_radix numeric_scale truetypid truetypmod`.replace(/\w+/g, "information_schema._pg_$&"),
  `any_column column database foreign_data_wrapper function language parameter schema sequence server table tablespace
  type`.replace(/\w+/g, "has_$&_privilege"),
  `constraintdef expr function_arguments function_identity_arguments function_result function_sqlbody functiondef indexdef
  keywords partition_constraintdef partkeydef ruledef serial_sequence statisticsobjdef statisticsobjdef_columns triggerdef
  userbyid viewdef`.replace(/\w+/g, "pg_get_$&"),
  `collation conversion function opclass operator opfamily statistics_obj table ts_config ts_dict ts_parser ts_template
  type`.replace(/\w+/g, "pg_$&_is_visible"),
  `backend_pid blocking_pids char_to_encoding client_encoding column_compression column_is_updatable column_size
  conf_load_time current_wal_flush_lsn current_wal_insert_lsn current_wal_lsn database_size describe_object
  encoding_to_char has_role identify_object index_column_has_property index_has_property indexam_has_property indexes_size
  is_in_recovery is_other_temp_schema last_wal_receive_lsn last_wal_replay_lsn last_xact_replay_timestamp my_temp_schema
  options_to_table partition_ancestors partition_root partition_tree postmaster_start_time relation_filenode
  relation_filepath relation_is_publishable relation_is_updatable relation_size sequence_last_value size_bytes size_pretty
  stat_get_dead_tuples stat_get_live_tuples stat_get_numscans table_size tablespace_location tablespace_size
  total_relation_size wal_lsn_diff`.replace(/\w+/g, "pg_$&"),
];

const MYSQL = [
  // Syntax and conversions.
  "all any some row grouping greatest least extract position convert if ifnull isnull match any_value default",
  // Numbers and aggregates.
  `bin bit_and bit_count bit_or bit_xor conv cot crc32 group_concat log2 median oct percentile_cont percentile_disc rand std
  stddev stddev_pop stddev_samp truncate var_pop var_samp variance`,
  // Text and bytes.
  `ascii bit_length char char_length character_length charset coercibility collation elt export_set field find_in_set
  from_base64 hex insert instr lcase left locate lpad make_set md5 mid ord quote regexp_instr regexp_like regexp_replace
  regexp_substr repeat reverse right rpad sha sha1 sha2 soundex space strcmp substring_index to_base64 ucase unhex compress
  uncompress uncompressed_length aes_decrypt aes_encrypt extractvalue uuid uuid_to_bin bin_to_uuid is_uuid inet_aton
  inet_ntoa inet6_aton inet6_ntoa is_ipv4 is_ipv6 format_bytes format_pico_time sys.format_bytes sys.format_time`,
  // Time.
  `adddate addtime convert_tz curdate current_date current_time current_timestamp curtime date_add date_format date_sub
  datediff day dayname dayofmonth dayofweek dayofyear from_days from_unixtime get_format hour last_day localtime
  localtimestamp makedate maketime microsecond minute month monthname now period_add period_diff quarter sec_to_time second
  str_to_date subdate subtime sysdate time_format time_to_sec timediff timestamp timestampadd timestampdiff to_days
  to_seconds unix_timestamp utc_date utc_time utc_timestamp week weekday weekofyear year yearweek`,
  // JSON and geometry.
  `array_append array_insert arrayagg contains contains_path depth exists extract insert keys length merge merge_patch
  merge_preserve objectagg overlaps pretty query quote remove replace schema_valid search set storage_size table type
  unquote valid value`.replace(/\w+/g, "json_$&"),
  `point mbrcontains st_area st_asbinary st_asgeojson st_astext st_buffer st_centroid st_contains st_distance st_distance_sphere
  st_geomfromgeojson st_geomfromtext st_intersects st_latitude st_length st_longitude st_srid st_within st_x st_y`,
  // The session.
  "connection_id current_role current_user database found_rows row_count schema session_user system_user user version",
];

const SQLITE = [
  `acosh asinh atanh cosh log2 sinh tanh trunc changes char glob group_concat hex if ifnull iif instr last_insert_rowid
  like likelihood likely median percentile percentile_cont percentile_disc printf quote random randomblob soundex
  sqlite_compileoption_get sqlite_compileoption_used sqlite_source_id sqlite_version string_agg total total_changes typeof
  unhex unicode unistr unlikely zeroblob datetime julianday strftime timediff unixepoch generate_series dbstat bm25
  highlight matchinfo offsets snippet json jsonb jsonb_array jsonb_object json_array_length json_error_position json_pretty
  json_quote json_type json_valid`,
  "each extract group_array group_object insert patch remove replace set tree".replace(/\w+/g, "json_$& jsonb_$&"),
];

/** SQLite's pragmas whose argument says what to look at. */
export const INSPECTING_PRAGMAS = wordSet(`foreign_key_check foreign_key_list index_info index_list index_xinfo
  integrity_check quick_check table_info table_list table_xinfo`);

/** SQLite's pragmas that only read as long as they are given no value. */
export const VALUE_PRAGMAS = wordSet(`application_id auto_vacuum automatic_index busy_timeout cache_size collation_list
  compile_options data_version database_list defer_foreign_keys encoding foreign_keys freelist_count function_list
  journal_mode journal_size_limit locking_mode max_page_count mmap_size module_list page_count page_size pragma_list
  query_only read_uncommitted recursive_triggers schema_version secure_delete synchronous temp_store trusted_schema
  user_version wal_autocheckpoint`);

export const HARMLESS: Record<Dialect, ReadonlySet<string>> = {
  postgres: wordSet(EVERYWHERE, ...POSTGRES),
  mysql: wordSet(EVERYWHERE, ...MYSQL),
  sqlite: wordSet(EVERYWHERE, ...SQLITE, ...[...INSPECTING_PRAGMAS, ...VALUE_PRAGMAS].map((name) => `pragma_${name}`)),
};

export function isHarmless(name: string, dialect: Dialect, hasArguments: boolean): boolean {
  // With an argument it sets the value.
  if (dialect === "mysql" && name === "last_insert_id") return !hasArguments;
  return HARMLESS[dialect].has(dialect === "postgres" ? name.replace(/^pg_catalog\.(?=\w+$)/, "") : name);
}
