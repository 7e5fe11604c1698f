export const POLICY_TOOL_OPERATIONS = {};
