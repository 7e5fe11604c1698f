export const DASHBOARD_OPERATIONS = {};
