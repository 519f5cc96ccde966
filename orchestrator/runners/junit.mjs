// Node's JUnit reporter, with one more case for each parent test or suite that fails by itself.
// Node writes a parent as a <testsuite>, which has no place for that failure.
import { junit } from "node:test/reporters";

async function* withParents(events) {
  let nesting = 0;
  for await (const event of events) {
    const { type, data } = event;
    if (type === "test:fail" && nesting > data.nesting && data.details?.error?.failureType !== "subtestsFailed") {
      const own = { ...data, name: "(itself)", nesting: data.nesting + 1 };
      yield { type: "test:start", data: own };
      yield { type, data: own };
    }
    if (type === "test:fail" || type === "test:pass") nesting = data.nesting;
    yield event;
  }
}

export default async function* report(events) {
  yield* junit(withParents(events));
}
