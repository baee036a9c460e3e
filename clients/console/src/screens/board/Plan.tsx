// The new tasks of a sprint. A form's values are texts, so the plan is kept as JSON.

import { Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { t } from "@/lib/language";
import { useAgentOptions } from "@/parts/choices";
import { Button, IconButton } from "@/ui/Button";
import { Field, type Option, VERBATIM } from "@/ui/fields";
import { usualReviewer } from "./fields";

interface Step {
  /** Unlike its number, it stays when an earlier one is removed. */
  key: number;
  title: string;
  description: string;
  agentId: string;
  reviewerId: string;
  checkCommand: string;
  noRepository: boolean;
  /** The keys of those that it waits for. */
  after: number[];
}

function emptyStep(key: number): Step {
  const people = { agentId: "developer", reviewerId: "cto" };
  return {
    key,
    title: "",
    description: "",
    checkCommand: "",
    noRepository: false,
    after: [],
    ...people,
  };
}

export function firstPlan(): string {
  return JSON.stringify([emptyStep(1)]);
}

/** For StartSprint. Empty rows at the end are left out, which changes no task's number. */
export function plannedTasks(plan: string, inRepository: boolean) {
  const steps: Step[] = JSON.parse(plan);
  const isEmpty = (step: Step) => !(step.title + step.description + step.checkCommand).trim();
  while (steps.slice(-1).some(isEmpty)) steps.pop();
  return steps.map(({ key, after, checkCommand, ...same }) => ({
    ...same,
    checkCommand: inRepository && !same.noRepository ? checkCommand : "",
    after: steps.flatMap((step, index) => (after.includes(step.key) ? [index + 1] : [])),
  }));
}

interface PlanProps {
  plan: string;
  inRepository: boolean;
  onChange(plan: string): void;
}

export function Plan({ plan, inRepository, onChange }: PlanProps) {
  const steps: Step[] = JSON.parse(plan);
  const [added, setAdded] = useState(0);
  const set = (changed: Step[]) => onChange(JSON.stringify(changed));
  const add = () => {
    const key = Math.max(0, ...steps.flatMap((step) => [step.key, ...step.after])) + 1;
    set([...steps, emptyStep(key)]);
    setAdded(key);
  };
  return (
    <div className="stack tight">
      {steps.map((step, index) => (
        <StepFields
          key={step.key}
          step={step}
          earlier={steps.slice(0, index)}
          inRepository={inRepository}
          isNew={step.key === added}
          change={(edits) =>
            set(steps.map((each) => (each === step ? { ...step, ...edits } : each)))
          }
          remove={() => set(steps.filter((each) => each !== step))}
        />
      ))}
      <div>
        <Button small icon={Plus} onClick={add}>
          {t("Add a task", "작업 추가")}
        </Button>
      </div>
    </div>
  );
}

interface StepProps {
  step: Step;
  earlier: Step[];
  inRepository: boolean;
  isNew: boolean;
  change(edits: Partial<Step>): void;
  remove(): void;
}

function StepFields({ step, earlier, inRepository, isNew, change, remove }: StepProps) {
  const number = earlier.length + 1;
  const agents = useAgentOptions();
  const typed = (name: "title" | "description" | "checkCommand") => ({
    value: step[name],
    onChange: (event: { target: { value: string } }) => change({ [name]: event.target.value }),
  });
  const chooseAgent = (agentId: string) =>
    change({
      agentId,
      reviewerId: agentId === step.reviewerId ? usualReviewer(agentId) : step.reviewerId,
    });
  return (
    <fieldset className="board-plan-step" aria-label={t(`Task ${number}`, `작업 ${number}`)}>
      <div className="board-inline">
        <span className="strong number">{number}.</span>
        <input
          aria-label={t("Title", "제목")}
          placeholder={t("Title of a new task", "새 작업의 제목")}
          // biome-ignore lint/a11y/noAutofocus: the person has just asked for this row
          autoFocus={isNew}
          {...typed("title")}
        />
        <IconButton icon={Trash2} label={t("Remove this task", "이 작업 빼기")} onClick={remove} />
      </div>
      <textarea
        aria-label={t("Description", "설명")}
        placeholder={t("Description", "설명")}
        {...typed("description")}
      />
      <div className="columns">
        <Choice
          label={t("Agent", "에이전트")}
          value={step.agentId}
          options={agents}
          onChange={chooseAgent}
        />
        <Choice
          label={t("Reviewer", "리뷰어")}
          value={step.reviewerId}
          options={agents.filter(([id]) => id !== step.agentId)}
          onChange={(reviewerId) => change({ reviewerId })}
        />
        {inRepository && (
          <Field label={t("Check", "검사")}>
            {(control) => (
              <input
                {...control}
                {...typed("checkCommand")}
                className="mono"
                {...VERBATIM}
                disabled={step.noRepository}
              />
            )}
          </Field>
        )}
      </div>
      {(inRepository || number > 1) && (
        <div className="cluster small">
          {number > 1 && <span className="muted">{t("Waits for", "선행 작업")}</span>}
          {earlier.map(({ key, title }, index) => (
            <label key={key} className="check" title={title}>
              <input
                type="checkbox"
                aria-label={t(`Waits for task ${index + 1}`, `선행 작업 ${index + 1}`)}
                checked={step.after.includes(key)}
                onChange={({ target }) => {
                  const others = step.after.filter((each) => each !== key);
                  change({ after: target.checked ? [...others, key] : others });
                }}
              />
              {index + 1}
            </label>
          ))}
          {inRepository && (
            <label className="check board-end">
              <input
                type="checkbox"
                checked={step.noRepository}
                onChange={(event) => change({ noRepository: event.target.checked })}
              />
              {t("Only a report, with no code", "코드 없이 보고만")}
            </label>
          )}
        </div>
      )}
    </fieldset>
  );
}

interface ChoiceProps {
  label: string;
  value: string;
  options: Option[];
  onChange(value: string): void;
}

function Choice({ label, value, options, onChange }: ChoiceProps) {
  const ids = new Set([...options.map(([id]) => id), value]);
  return (
    <Field label={label}>
      {(control) => (
        <select {...control} value={value} onChange={(event) => onChange(event.target.value)}>
          {[...ids].map((id) => (
            <option key={id}>{id}</option>
          ))}
        </select>
      )}
    </Field>
  );
}
