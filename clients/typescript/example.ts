// Stores a memory, streams a turn and reads an error.
import { Hive, HiveError } from "hivecorp-client";
import { Memory_Type } from "hivecorp-client/memory";

const hive = new Hive();

const stored = await hive.memory.createMemory({
  memory: { type: Memory_Type.DECISION, content: "We deploy on Tuesdays." },
});
console.log("stored", stored.id);

for await (const { event } of hive.chat({ roomId: "demo", text: "When do we deploy?" })) {
  if (event.case === "textDelta") process.stdout.write(event.value.text);
  if (event.case === "stepReset") console.log(" [discarded]");
  if (event.case === "paused") throw new Error("the turn waits for approval; call hive.resume");
  if (event.case === "finished" && event.value.turn?.error)
    throw HiveError.fromTurn(event.value.turn);
}
console.log();

try {
  await hive.memory.getMemory({ id: "no-such-id" });
} catch (error) {
  if (!(error instanceof HiveError)) throw error;
  console.log(`${error.message} (${error.reason})`);
}
