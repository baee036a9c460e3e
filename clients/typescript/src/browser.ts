// The parts of the client that need no Node.js, for pages that call Hive through its gateway.
export { explain, HiveError, type Status } from "./errors.js";
export { slow } from "./gen/hive/options/v1/options_pb.js";
export { follow } from "./turns.js";
export { followWork } from "./work.js";
