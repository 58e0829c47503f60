import type { JSX } from "preact";
import { toFlagName } from "../../input-error.ts";
import { toSentenceCase } from "../../report/formatting.ts";
import type { OptionMetadata } from "../protocol.ts";
import { getFieldOptions, INPUT_FIELD_KEYS } from "../questions.ts";
import type { Session } from "../session.ts";

/** Labels for the options whose flag names are too terse. */
const LABELS: Readonly<Record<string, string>> = {
  code: "Genetic code",
  dropExtra: "Drop extra sequences",
  freq: "Frequencies",
  sets: "Model sets",
  base: "Base matrix",
  column: "Label column",
  reference: "Reference sequence",
  focus: "One class against the rest",
};

/** Renders the form control for `option`, with its help text and the flag that error messages use for it. */
export function Field({ option, session }: { option: OptionMetadata; session: Session }): JSX.Element {
  const { key, description, alias, choices, isSwitch, isRepeated } = option;
  const value = session.fields[key] ?? "";
  const commonProps = { id: `option-${key}`, "aria-describedby": `help-${key}` };
  const textProps = {
    ...commonProps,
    value,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      session.setField(key, currentTarget.value),
  };
  const control = isSwitch ? (
    <input
      {...commonProps}
      type="checkbox"
      checked={value !== ""}
      onChange={({ currentTarget }) => session.setField(key, currentTarget.checked ? "true" : "")}
    />
  ) : choices ? (
    <select {...textProps}>
      <option value="">default</option>
      {choices.map((choice) => (
        <option key={choice}>{choice}</option>
      ))}
    </select>
  ) : isRepeated ? (
    <textarea
      {...textProps}
      rows={2}
      spellcheck={false}
      placeholder={key === "model" ? "One on each line, such as LG, LG:VPCAGT or LG+C20" : "One on each line"}
    />
  ) : (
    <input {...textProps} type="text" spellcheck={false} autocomplete="off" />
  );
  return (
    <div class={isSwitch ? "field switch" : "field"}>
      <label for={commonProps.id}>
        {LABELS[key] ?? toSentenceCase(toFlagName(key).replaceAll("-", " "))}{" "}
        <code>{alias ? `-${alias}` : `--${toFlagName(key)}`}</code>
      </label>
      {control}
      <p id={`help-${key}`} class="help">
        {description}
      </p>
    </div>
  );
}

export function AnalysisPanel({ session }: { session: Session }): JSX.Element {
  const { question } = session;
  const fieldOptions = getFieldOptions(question, session.options);
  const options = fieldOptions.filter(({ key }) => !INPUT_FIELD_KEYS.includes(key));
  const isPrimary = ({ key }: OptionMetadata): boolean => question.primaryOptions?.includes(key) ?? false;
  const otherOptions = options.filter((option) => !isPrimary(option));
  const setOptionCount = otherOptions.filter(({ key }) => session.fields[key]?.trim()).length;
  const renderField = (option: OptionMetadata): JSX.Element => (
    <Field key={option.key} option={option} session={session} />
  );
  return (
    <section aria-labelledby="question">
      <h2 id="question">Question</h2>
      <div class="questions" role="radiogroup" aria-labelledby="question">
        {Object.entries(session.metadata?.questions ?? {}).map(([id, { title, help }]) => (
          <label key={id}>
            <input
              type="radio"
              name="question"
              checked={id === session.questionId}
              onClick={() => session.selectQuestion(id)}
            />
            <span>
              <strong>{title}</strong> <span class="help">{help}</span>
            </span>
          </label>
        ))}
      </div>
      {options.filter(isPrimary).map(renderField)}
      <details>
        <summary>Options{setOptionCount > 0 ? ` (${setOptionCount} set)` : ""}</summary>
        {otherOptions.map(renderField)}
      </details>
    </section>
  );
}
