export const APPROVAL_OPERATIONS = {};
