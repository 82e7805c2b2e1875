// The two tools that `tool_search` lists. No rule applies to them by these names.
export const FIND_TOOLS = "find_tools";
export const CALL_TOOL = "call_tool";
