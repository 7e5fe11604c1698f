import { Component, type ReactNode } from 'react';
import { Notice } from '../ui/notice.tsx';
import { Page } from '../ui/page.tsx';

/** A page that fails to draw leaves the menu standing. */
export class CrashGuard extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  override render() {
    if (!this.state.error) return this.props.children;
    return (
      <Page title="Something went wrong">
        <Notice tone="bad" title={this.state.error.message}>
          Reload the page: Standin may have been upgraded since it was opened.
        </Notice>
      </Page>
    );
  }
}
