export const PACKAGE_OPERATIONS = {};
