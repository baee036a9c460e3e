// What test_typescript.py runs: `node scenarios.js NAME`. Each result is a line of JSON.
import type { DescService } from "@bufbuild/protobuf";
import { Hive, HiveError } from "hivecorp-client";
import { AgentService, type TurnEvent } from "hivecorp-client/agent";
import { GrowthService } from "hivecorp-client/growth";
import { MemoryService } from "hivecorp-client/memory";
import { ToolRegistryService } from "hivecorp-client/tools";
import { WorkEvent_Kind, WorkService } from "hivecorp-client/work";

const question = { roomId: "demo", text: "hi" };
const report = (value: unknown) => console.log(JSON.stringify(value));

function reportEvent({ event, sequence }: TurnEvent) {
  const text = event.case === "textDelta" ? event.value.text : "";
  report({ kind: event.case, sequence: Number(sequence), text });
}

async function callEachUnary(service: DescService, client: Record<string, CallableFunction>) {
  for (const method of service.methods) {
    if (method.methodKind === "unary") await client[method.localName]({});
  }
}

const scenarios: Record<string, (hive: Hive) => Promise<unknown>> = {
  async chat(hive) {
    for await (const event of hive.chat(question)) reportEvent(event);
  },
  ask: async (hive) => report(await hive.ask(question)),
  approve: async (hive) =>
    report(await hive.ask(question, { approve: (call) => call.argumentsJson.includes("wanted") })),
  tools: async (hive) => report((await hive.tools.listGrants({})).grants.length),
  async flood(hive) {
    for (let calls = 0; calls < 100; calls++) await hive.memory.listMemories({});
  },
  async everyCall(hive) {
    await callEachUnary(MemoryService, hive.memory);
    await callEachUnary(ToolRegistryService, hive.tools);
    await callEachUnary(AgentService, hive.agent);
    await callEachUnary(WorkService, hive.work);
    await callEachUnary(GrowthService, hive.growth);
    report("done");
  },
  async watchWork(hive) {
    const request = { roomId: "demo", maxSeconds: 0.3 };
    let tasks = 0;
    for await (const { kind, taskId } of hive.watchWork(request, { heartbeats: true })) {
      report({ kind: WorkEvent_Kind[kind], taskId });
      if (taskId && ++tasks === 3) break;
    }
  },
  async firstNews(hive) {
    for await (const { taskId } of hive.watchWork({ afterSequence: 0n })) return report(taskId);
  },
  impatient: () => new Hive({ patienceMs: 300 }).ask(question),
  async leave(hive) {
    for await (const { event } of hive.chat(question)) if (event.case === "textDelta") break;
    report("left");
  },
  async abort(hive) {
    const stop = new AbortController();
    for await (const { event } of hive.chat(question, { signal: stop.signal })) {
      if (event.case === "textDelta") stop.abort(new HiveError("CANCELLED", "enough"));
    }
  },
  async close(hive) {
    for await (const { event } of hive.chat(question)) if (event.case === "textDelta") hive.close();
  },
};

try {
  await scenarios[process.argv[2]](new Hive());
} catch (error) {
  if (!(error instanceof HiveError)) throw error;
  report({ ...error, message: error.message });
}
