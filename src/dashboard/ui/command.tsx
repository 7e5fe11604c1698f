import { Check, Copy } from 'lucide-react';
import { useState } from 'react';
import { toast } from './toasts.tsx';

/** Text to be copied, such as a shell command. */
export function Command({ text, label = 'Copy the command' }: { text: string; label?: string }) {
  const [copied, setCopied] = useState(false);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
      setTimeout(() => setCopied(false), 1500);
    } catch {
      toast('The browser did not allow copying. Select the text instead.', 'bad');
    }
  };
  return (
    <div className="command">
      <code>{text}</code>
      <button type="button" className="button quiet icon" aria-label={copied ? 'Copied' : label} onClick={copy}>
        {copied ? <Check /> : <Copy />}
      </button>
    </div>
  );
}
