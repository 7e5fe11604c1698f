/** The vault's verdict on the variables that `standin run` was started with. */
export interface Screening {
  /** Variable to placeholder. */
  readonly replaced: Readonly<Record<string, string>>;
  /** They hold a vaulted value, or one of Standin's tokens. */
  readonly withheld: readonly string[];
}

/** Standin's own settings, Node's channel to a parent, and proxy settings that would outrank the ones Standin sets. */
const NEVER = /^(STANDIN_.*|NODE_CHANNEL_.*|(all|ftp|grpc|https?|no)_proxy|npm_config_(https_|no)?proxy)$/i;

/** They name the operator's folders and sockets, which a sandbox does not have. */
const HOST_ONLY =
  /^(XDG_\w+_(HOME|DIR)|TMPDIR|TMP|TEMP|SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO|DBUS_\w+|GNOME_KEYRING_\w+|(WAYLAND_)?DISPLAY|XAUTHORITY|(GIT|SSH)_ASKPASS|TMUX|OLDPWD|npm_config_(cache|userconfig))$/;

/** The variables that could be passed on, if they hold no secret. */
export function candidates(env: NodeJS.ProcessEnv, confined: boolean): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).filter(
      (entry): entry is [string, string] =>
        entry[1] !== undefined && !NEVER.test(entry[0]) && !(confined && HOST_ONLY.test(entry[0])),
    ),
  );
}

export function screened(variables: Record<string, string>, { replaced, withheld }: Screening): Record<string, string> {
  const kept = Object.fromEntries(Object.entries(variables).filter(([name]) => !withheld.includes(name)));
  // git refuses to start if one of the settings that it was told to count is missing.
  for (const name of withheld) if (/^GIT_CONFIG_(KEY|VALUE)_/.test(name)) kept[name] = 'standin.withheld';
  return { ...kept, ...replaced };
}
