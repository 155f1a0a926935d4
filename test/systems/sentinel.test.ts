import { sentinel } from "./sentinel.ts";
import { tell, toEachMember } from "./story.ts";

tell(sentinel, (step, form) => {
  if (form === "gated") step("takes Sentinel's choice of a successor for a success", toEachMember);
});
