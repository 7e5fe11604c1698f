import { CircleAlert, CircleCheck } from 'lucide-react';
import { useEffect, useState } from 'react';

interface Toast {
  readonly text: string;
  readonly tone: 'good' | 'bad';
}

let show: (toast: Toast) => void = () => {};

export const toast = (text: string, tone: Toast['tone'] = 'good'): void => show({ text, tone });

export function Toasts() {
  const [current, setCurrent] = useState<Toast>();
  useEffect(() => {
    show = setCurrent;
    const timer = current && setTimeout(() => setCurrent(undefined), Math.max(4000, current.text.length * 100));
    return () => clearTimeout(timer);
  }, [current]);
  return (
    <div className="toasts" role="status">
      {current && (
        <p key={current.text} className={current.tone}>
          {current.tone === 'good' ? <CircleCheck /> : <CircleAlert />}
          {current.text}
        </p>
      )}
    </div>
  );
}
