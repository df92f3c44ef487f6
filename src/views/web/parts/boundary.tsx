import { Component, type ReactNode } from "react";

interface Props {
  fallback: ReactNode;
  /** When this changes, the children get another try. */
  subject?: unknown;
  children: ReactNode;
}

interface State {
  failed: boolean;
  subject?: unknown;
}

/** The last resort: what throws as it is drawn must not take the page with it. */
export class Boundary extends Component<Props, State> {
  override state: State = { failed: false };

  static getDerivedStateFromError(): Partial<State> {
    return { failed: true };
  }

  static getDerivedStateFromProps({ subject }: Props, state: State): State | null {
    return subject === state.subject ? null : { failed: false, subject };
  }

  override render(): ReactNode {
    return this.state.failed ? this.props.fallback : this.props.children;
  }
}
