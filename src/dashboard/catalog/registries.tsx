import type { JSX } from "hono/jsx/jsx-runtime";
import {
  listEntries,
  listRegistries,
  type RegistryJson,
  removeRegistry,
  scheduleSync,
  startSync,
  stopSync,
} from "../../control/catalog-registries.ts";
import { ENTRY_STATES } from "../../state/catalog/sync/entries.ts";
import { holdingsOf, progressOf } from "../../state/catalog/sync/progress.ts";
import { plural } from "../../text/strings.ts";
import type { Screen } from "../http/screen.tsx";
import { Badge, type Tone } from "../ui/badges.tsx";
import { Cautions, Empty, Facts, Section } from "../ui/blocks.tsx";
import { Filters, SelectFilter } from "../ui/filters.tsx";
import { ActionButton, Button, type Choice, choicesOf, Form, Input, Select, Submit } from "../ui/forms.tsx";
import { Page } from "../ui/page.tsx";
import { Pager, Table } from "../ui/table.tsx";
import { Text, TextLink, Time, wordsOf } from "../ui/text.tsx";
import { REGISTRIES_PATH } from "./wording.ts";

const SCHEDULES: Choice[] = [
  ["", "Only when asked"],
  ["1", "Every hour"],
  ["24", "Every day"],
  ["168", "Every week"],
];
const TONES: Record<RegistryJson["sync"]["status"], Tone> = {
  running: "info",
  done: "good",
  stopped: "caution",
  failed: "danger",
  removing: "caution",
};

export const registries: Screen = {
  path: REGISTRIES_PATH,
  async show(req) {
    const { registries: all } = await req.run(listRegistries);
    return (
      <Page
        title="Registries"
        parent={["Tool catalogue", "/tools"]}
        lead="A sync lists the tools of each remote server that needs no sign-in. It calls no tool, and runs no package."
        refreshSeconds={all.some(({ sync }) => sync.finished_at === null) ? 2 : undefined}
      >
        <div id="registries" class="stack" data-live>
          {all.map((registry, index) => (
            <Registry registry={registry} index={index} />
          ))}
        </div>
        <Section card title="Add a registry">
          <Form name="registry">
            <Input
              name="registry"
              label="URL"
              type="url"
              placeholder="https://registry.example.com"
              hint="Any registry with the official MCP Registry's API. All that it lists becomes public here."
              required
            />
            <Submit action="sync">Add and sync</Submit>
          </Form>
        </Section>
      </Page>
    );
  },
  actions: {
    async sync(req, form) {
      const { name } = await req.run(startSync, { registry: form.text("registry"), ...form.pick("full", "restore") });
      return { notice: `The sync of ${name} has started. It goes on if you leave this page.` };
    },
    async stop(req, form) {
      const { name } = await req.run(stopSync, { registry: form.text("registry") });
      return { notice: `No sync of ${name} is running now.` };
    },
    async schedule(req, form) {
      const asked = { registry: form.text("registry"), every_hours: form.text("every_hours") || null };
      const { name, every_hours } = await req.run(scheduleSync, asked);
      return {
        notice: `${name} is synced ${every_hours ? `every ${plural(every_hours, "hour")}` : "only when you ask"}.`,
      };
    },
    async remove(req, form) {
      const { name } = await req.run(removeRegistry, { registry: form.text("registry") });
      return { notice: `${name} and its servers are being removed.` };
    },
  },
};

export const registryEntries: Screen = {
  path: `${REGISTRIES_PATH}/:registry`,
  async show(req) {
    const registry = req.param("registry");
    const { entries, offset, limit, total } = await req.run(listEntries, {
      registry,
      ...req.query.pick("state", "offset"),
    });
    return (
      <Page title={registry} parent={["Registries", REGISTRIES_PATH]} lead="Its entries, and what became of each.">
        <Filters>
          <SelectFilter name="state" label="State" choices={choicesOf(ENTRY_STATES, wordsOf)} />
        </Filters>
        <Table
          label="Entries"
          rows={entries}
          stacks
          empty={<Empty title="No such entries">Choose another state, or sync the registry.</Empty>}
          columns={[
            { head: "Server", cell: ({ name, path }) => (path ? <TextLink href={path} value={name} /> : name) },
            { head: "State", class: "tight", cell: ({ state }) => wordsOf(state) },
            { head: "Reason", class: "muted", cell: ({ reason }) => <Text value={reason?.message ?? ""} /> },
          ]}
        />
        {total > 0 && <Pager offset={offset} size={limit} total={total} />}
      </Page>
    );
  },
};

function Registry({ registry, index }: { registry: RegistryJson; index: number }): JSX.Element {
  const { name, url, sync, every_hours, next_sync_at } = registry;
  const isRemoving = sync.status === "removing";
  const hours = String(every_hours ?? "");
  const other: Choice[] = SCHEDULES.some(([value]) => value === hours) ? [] : [[hours, `Every ${hours} hours`]];
  return (
    <Section
      card
      title={[name, " ", <Badge tone={TONES[sync.status]}>{wordsOf(sync.status)}</Badge>]}
      actions={!isRemoving && <Actions {...registry} />}
    >
      <Facts
        of={{
          URL: <Text value={url} />,
          Servers: <a href={`${REGISTRIES_PATH}/${encodeURIComponent(name)}`}>{holdingsOf(registry)}</a>,
          "Latest sync": <Text value={progressOf(registry)} />,
          Ended: sync.finished_at && <Time value={sync.finished_at} as="distance" />,
          Next: next_sync_at && <Time value={next_sync_at} as="minute" />,
        }}
      />
      <Cautions messages={sync.skipped} />
      {!isRemoving && (
        <Form name={`schedule-${index}`} hidden={{ registry: name }}>
          <Select name="every_hours" label="Schedule" choices={[...SCHEDULES, ...other]} value={hours} />
          <div class="row">
            <Button action="schedule">Save the schedule</Button>
          </div>
        </Form>
      )}
    </Section>
  );
}

function Actions({ name: registry, sync: { status }, entries }: RegistryJson): JSX.Element {
  const start = (label: string, options: object = {}): JSX.Element => (
    <ActionButton action="sync" hidden={{ registry, ...options }}>
      {label}
    </ActionButton>
  );
  return (
    <>
      {status === "running" ? (
        <ActionButton action="stop" hidden={{ registry }}>
          Stop
        </ActionButton>
      ) : (
        [start(status === "done" ? "Sync changes" : "Resume"), start("Sync everything", { full: "true" })]
      )}
      {entries.excluded > 0 && start("Restore removed servers", { restore: "true" })}
      <ActionButton
        action="remove"
        look="danger"
        hidden={{ registry }}
        confirm="Remove this registry, with all its servers?"
      >
        Remove
      </ActionButton>
    </>
  );
}
