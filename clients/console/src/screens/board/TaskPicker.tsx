import type { Task } from "hivecorp-client/work";
import { rpc } from "@/api/calls";
import { usePages, useRpc } from "@/api/queries";
import { t } from "@/lib/language";
import { Loaded, More } from "@/ui/states";
import { StateIcon } from "./taskStates";

interface TaskPickerProps {
  label: string;
  /** Which tasks to offer. Without a room, none. */
  from: { roomId: string; openOnly?: boolean; state?: Task["state"] };
  except?: string;
  chosen: string[];
  /** These come first, even one that is not on offer, such as a blocker that is done. */
  saved?: string[];
  onChange(chosen: string[]): void;
}

export function TaskPicker({ label, from, except, chosen, saved = [], onChange }: TaskPickerProps) {
  const tasks = usePages(rpc.listTasks, from, (page) => page.tasks, { enabled: !!from.roomId });
  const offered = new Map(tasks.data?.map((task) => [task.id, task]));
  const further = chosen.filter((id) => !offered.has(id));
  const ids = [...new Set([...saved, ...further, ...offered.keys()])].filter((id) => id !== except);
  if (!from.roomId || (tasks.data && !ids.length)) return null;
  return (
    <fieldset className="board-picker">
      <legend>
        {label}
        {chosen.length > 0 && (
          <span className="muted">
            {t(` · ${chosen.length} chosen`, ` · ${chosen.length}개 선택`)}
          </span>
        )}
      </legend>
      <div>
        <Loaded from={tasks}>
          {() =>
            ids.map((id) => (
              <label key={id} className="check">
                <input
                  type="checkbox"
                  checked={chosen.includes(id)}
                  onChange={({ target }) =>
                    onChange(target.checked ? [...chosen, id] : chosen.filter((one) => one !== id))
                  }
                />
                <Name id={id} listed={offered.get(id)} />
              </label>
            ))
          }
        </Loaded>
        <More of={tasks} />
      </div>
    </fieldset>
  );
}

function Name({ id, listed }: { id: string; listed: Task | undefined }) {
  const fetched = useRpc(rpc.getTask, { id }, { enabled: !listed }).data;
  const task = listed ?? fetched;
  return (
    <span className="board-inline">
      {task && <StateIcon state={task.state} />}
      <span className="truncate">{task?.title ?? id}</span>
    </span>
  );
}
