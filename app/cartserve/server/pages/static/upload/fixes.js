import { button } from "../common/dom.js";
import { choose } from "./state.js";

const forEach = (choice) => (state, warnings) => {
  for (const warning of warnings) choose(state, warning.column, choice(warning, state));
};
const readAs = (type) => forEach(() => ({ type }));
const addMarker = forEach(({ column, value }, state) => ({
  markers: [...(state.columns.get(column)?.markers ?? []), value],
}));

const offersClasses = ({ message }) => message.includes("`classification`");

/** By a warning's code: the button's text, and what it does to the state. */
const FIXES = {
  likely_missing_value: [({ value }) => `Read ${value} as missing`, addMarker],
  read_as_missing: [({ value }) => `Keep ${value} as a value`, (state) => { state.typed.guess_missing = "false"; }],
  identifier: [() => "Keep as categories", readAs("category")],
  grouped_rows: [() => "Keep as categories", readAs("category")],
  read_as_codes: [() => "Read as numbers", readAs("number")],
  case_kept: [() => "Merge the spellings", forEach(() => ({ foldsCase: true }))],
  task_guessed: [
    (warning) => (offersClasses(warning) ? "Predict classes" : "Predict a number"),
    (state, [warning]) => { state.typed.task = offersClasses(warning) ? "classification" : "regression"; },
  ],
};

/** For a group of like warnings. `change` applies a change to the state. */
export function fixButton(warnings, change) {
  if (warnings[0].code === "same_rows_skipped") {
    return [
      button("Keep all rows", () => change((state) => { state.typed.skip_rows = ""; })),
      button("Skip them here too", () => change((state) => { state.confirmsSkipped = true; })),
    ];
  }
  const [textFor, mend] = FIXES[warnings[0].code] ?? [];
  return mend && button(textFor(warnings[0]), () => change((state) => mend(state, warnings)));
}
