import { useState } from 'react';
import type { Service } from '../../api/types.ts';
import { CheckField, TextField } from '../../ui/fields.tsx';
import { RedirectHint } from './oauth-departure.tsx';

export function IssuerFields({ service }: { service: Service | undefined }) {
  const [discover, setDiscover] = useState(false);
  return (
    <>
      {!service && (
        <CheckField
          label="It is a remote MCP server"
          hint="Standin finds its issuer, and registers a client if that is allowed."
          checked={discover}
          onChange={() => setDiscover(!discover)}
        />
      )}
      {discover && (
        <TextField label="Server URL" name="discover" type="url" placeholder="https://mcp.acme.com/mcp" required />
      )}
      {!service && !discover && (
        <div className="split">
          <TextField label="Token URL" name="tokenUrl" type="url" hint="It gets the client secret." required />
          <TextField
            label="Authorization URL"
            name="authorizeUrl"
            type="url"
            hint="Leave it empty for client credentials."
          />
        </div>
      )}
      <TextField
        label="Scopes"
        name="scope"
        placeholder={service?.oauth?.exampleScope}
        hint="No others are asked for. Many issuers give a refresh token only for offline_access."
        required={service?.oauth?.exampleScope !== undefined}
      />
      <RedirectHint />
    </>
  );
}
