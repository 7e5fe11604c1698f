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

const Button = ({
  label,
  name,
  look = '',
  disabled,
  busy,
  onClick,
}: ButtonProps & { busy?: boolean; onClick(): void }) => (
  <button
    type="button"
    className={`button ${look}`}
    aria-label={name}
    aria-busy={busy}
    disabled={disabled}
    onClick={onClick}
  >
    {label}
  </button>
);

/** A change that one click makes. `run` gives the words that confirm it. A read-only session sees no button. */
export function Action({ run, ...button }: ButtonProps & { run(): Promise<string> }) {
  const { mutate, isPending } = useAction(() => run().then(toast, (error: Error) => toast(error.message, 'bad')));
  return useMayChange() && <Button {...button} busy={isPending} onClick={() => isPending || mutate()} />;
}

interface DialogProps extends ButtonProps {
  title: string;
  submit?: string;
  danger?: boolean;
  run(field: Fields): Promise<string | undefined>;
  children: ReactNode;
}

/** A change that first asks for fields, or for confirmation. */
export function DialogAction({ title, submit, danger, run, children, ...button }: DialogProps) {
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
      <Button {...button} onClick={() => setOpen(true)} />
      {open && (
        <Dialog title={title} onClose={close}>
          <Form submit={submit ?? button.label} danger={danger} onSubmit={send} onCancel={close}>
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
