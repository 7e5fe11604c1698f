import { useEffect, useState } from 'react';
import { change, usePolicies, useRead } from '../../api/queries.ts';
import { go, linkTo } from '../../router.ts';
import { DialogAction } from '../../ui/action.tsx';
import { Status } from '../../ui/badge.tsx';
import { Card } from '../../ui/card.tsx';
import { Notice } from '../../ui/notice.tsx';
import { Editor } from './editor.tsx';
import { Impact } from './impact.tsx';

const PAUSE_MS = 250;

/** Unapplied edits by policy, so that a look at another page does not lose them. */
const edits = new Map<string | undefined, { readonly text: string; readonly base: string }>();

addEventListener('beforeunload', (event) => edits.size > 0 && event.preventDefault());

function useCheck(draft: string) {
  const [settled, setSettled] = useState(draft);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(draft), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [draft]);
  const { data, error } = useRead('policy.check', { draft: settled }, { refetchInterval: false, gcTime: 0 });
  const [, line, cause = error?.message] = /^draft:(\d+): (.*)/s.exec(error?.message ?? '') ?? [];
  return settled === draft ? { valid: data, line: Number(line), cause } : {};
}

export function Draft({ name, inForce }: { name: string | undefined; inForce: string }) {
  const [edit, setEdit] = useState(edits.get(name));
  const draft = edit?.text ?? inForce;
  const write = (text: string) => {
    if (text === inForce) edits.delete(name);
    else edits.set(name, { text, base: edit?.base ?? inForce });
    setEdit(edits.get(name));
  };
  const { valid, line, cause } = useCheck(draft);
  const replaced = usePolicies().data?.policies.find((policy) => policy.name === valid?.name);
  const apply = async () => {
    const applied = await change('policy.apply', { policy: draft });
    write(inForce);
    go(linkTo(`policies/${applied.name}`));
    return `Applied ${applied.name}.`;
  };
  const actions = (
    <>
      {edit && (
        <button type="button" className="button quiet small" onClick={() => write(inForce)}>
          Discard
        </button>
      )}
      <DialogAction
        label="Apply"
        look="primary small"
        disabled={!valid || (!edit && !!name)}
        title={`Apply ${valid?.name ?? 'it'}?`}
        run={apply}
      >
        <p>
          {replaced ? `This replaces the policy ${replaced.name}. ` : 'This adds a new policy. '}
          {replaced?.agents.length ? `It holds for ${replaced.agents.join(', ')} at once.` : 'No agent has it yet.'}
        </p>
        {edit && edit.base !== inForce && (
          <Notice tone="warn" title="It was changed since you began to edit, and that change would be lost." />
        )}
      </DialogAction>
    </>
  );
  return (
    <div className="split aside">
      <Card title={edit || !name ? 'Draft' : 'In force'} actions={actions}>
        <Editor text={draft} faultyLine={line} onChange={write} />
        <footer className="verdict" aria-live="polite">
          <Status tone={valid ? 'good' : cause ? 'bad' : 'plain'}>
            {valid ? 'Valid' : cause ? `${line ? `Line ${line}: ` : ''}${cause}` : 'Checking…'}
          </Status>
        </footer>
      </Card>
      <Impact draft={valid && draft} />
    </div>
  );
}
