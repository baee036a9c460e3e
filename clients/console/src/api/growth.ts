import { GrowthService } from "hivecorp-client/growth";

/** As `rpc`, and apart from it so that only the screens that call these fetch their stubs. */
export const growth = GrowthService.method;
