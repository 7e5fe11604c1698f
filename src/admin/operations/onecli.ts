export const ONECLI_OPERATIONS = {};
