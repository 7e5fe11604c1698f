import { useRead } from '../../api/queries.ts';
import { Loaded } from '../../ui/loaded.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Page } from '../../ui/page.tsx';
import { Draft } from './draft.tsx';

const STARTER = `name: my-policy
default: deny
rules:
  # The first rule that matches wins. An agent's own services are allowed if none does.
  - { name: no-deletes, host: api.github.com, methods: [DELETE], action: deny }
`;

const MASKED = 'A rule holds text that looks like a key. It is shown masked, so this policy cannot be edited here.';

export const PolicyPage = ({ name }: { name: string }) => (
  <Page title={name} parent="Policies">
    <Loaded query={useRead('policy.text', { name })}>
      {({ text, masked }) =>
        masked ? (
          <>
            <Notice tone="warn" title={MASKED} />
            <pre>{text}</pre>
          </>
        ) : (
          <Draft name={name} inForce={text} />
        )
      }
    </Loaded>
  </Page>
);

export const NewPolicyPage = () => (
  <Page title="New policy" parent="Policies">
    <Draft name={undefined} inForce={STARTER} />
  </Page>
);
