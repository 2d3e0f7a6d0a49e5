import { useEffect, useRef, useState } from "preact/hooks";
import { filterBy, here, useParam } from "../location";
import { Button } from "./Button";
import { options, type Choices } from "./Field";
import { Icon } from "./Icon";

const typingPauseMs = 150;

/** A search box whose text is a parameter of the URL. */
export function Search({ param = "q", label }: { param?: string; label: string }) {
  const inUrl = useParam(param) ?? "";
  const [typed, setTyped] = useState<string>();
  const path = useRef(location.pathname).current;

  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      if (location.pathname === path) filterBy({ [param]: typed });
      setTyped(undefined);
    }, typingPauseMs);
    return () => clearTimeout(timer);
  }, [typed, param, path]);

  return (
    <div class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={typed ?? inUrl}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
    </div>
  );
}

interface ChoiceProps {
  param: string;
  label: string;
  /** The first is chosen while the URL has no value. */
  choices: Choices;
}

export function Filter({ param, label, choices }: ChoiceProps) {
  const value = useParam(param) ?? choices[0]?.[0];
  return (
    <select
      aria-label={label}
      value={value}
      onInput={(event) => filterBy({ [param]: event.currentTarget.value })}
    >
      {options(choices)}
    </select>
  );
}

/** A row of links that each set one parameter of the URL. */
export function Segments({ param, label, choices }: ChoiceProps) {
  const current = useParam(param) ?? choices[0]?.[0];
  return (
    <div class="segments" role="group" aria-label={label}>
      {choices.map(([value, text]) => (
        <a key={value} href={here({ [param]: value, cursor: undefined })} aria-current={value === current}>
          {text}
        </a>
      ))}
    </div>
  );
}

/** Shows a filter that a link has set, and takes it off when pressed. */
export function ActiveFilter({ param, label }: { param: string; label: string }) {
  const value = useParam(param);
  if (!value) return null;
  return (
    <Button icon="close" onClick={() => filterBy({ [param]: undefined })}>
      {label}: {value}
    </Button>
  );
}

/** A UTC day that is a parameter of the URL. */
export function DayFilter({ param, label }: { param: string; label: string }) {
  return (
    <label class="row muted">
      {label}
      <input
        type="date"
        defaultValue={useParam(param)}
        onInput={(event) => filterBy({ [param]: event.currentTarget.value })}
      />
    </label>
  );
}
