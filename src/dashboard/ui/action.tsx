import { type ReactNode, useState } from 'react';
import { useAction } from '../api/queries.ts';
import { useMayChange } from '../api/session.ts';
import { Dialog } from './dialog.tsx';
import { type Fields, Form } from './form.tsx';
import { toast } from './toasts.tsx';

interface ButtonProps {
  label: string;
  /** The button's name for a screen reader, where several have one label. */
  name?: string;
  look?: string;
  disabled?: boolean;
}

/** A change that one click makes. `run` gives the words that confirm it. A read-only session sees no button. */
export function Action({ label, name, look = '', disabled, run }: ButtonProps & { run(): Promise<string> }) {
  const { mutate, isPending } = useAction(() => run().then(toast, (error: Error) => toast(error.message, 'bad')));
  if (!useMayChange()) return null;
  return (
    <button
      type="button"
      className={`button ${look}`}
      aria-label={name}
      disabled={disabled}
      aria-busy={isPending}
      onClick={() => isPending || mutate()}
    >
      {label}
    </button>
  );
}

interface DialogProps extends ButtonProps {
  title: string;
  submit?: string;
  danger?: boolean;
  run(field: Fields): Promise<string | undefined>;
  children: ReactNode;
}

/** A change that first asks for fields, or for confirmation. */
export function DialogAction(props: DialogProps) {
  const { label, name, look = '', disabled, title, submit = label, danger, run, children } = props;
  const [open, setOpen] = useState(false);
  if (!useMayChange()) return null;
  const close = () => setOpen(false);
  const send = async (field: Fields) => {
    const done = await run(field);
    if (done) toast(done);
    close();
  };
  return (
    <>
      <button
        type="button"
        className={`button ${look}`}
        aria-label={name}
        disabled={disabled}
        onClick={() => setOpen(true)}
      >
        {label}
      </button>
      {open && (
        <Dialog title={title} onClose={close}>
          <Form submit={submit} danger={danger} onSubmit={send} onCancel={close}>
            {children}
          </Form>
        </Dialog>
      )}
    </>
  );
}

export const ActionLink = ({ label, look = '', href }: ButtonProps & { href: string }) =>
  useMayChange() && (
    <a className={`button ${look}`} href={href}>
      {label}
    </a>
  );
