// Lets a number that a double can't hold pass through a script. The script sees the nearest double, as in Node.js, and
// JSON gets the digits back. Integers that have the same nearest double could not be told apart, so they are BigInts.
(function (json) {
  "use strict";

  // From a double to the digits that it stands for, or to null if it stands for several numbers.
  const digits = new Map();
  // A short double, such as 1, may as well be the script's own.
  const isLong = (number) => Math.abs(number) > Number.MAX_SAFE_INTEGER || (!Number.isInteger(number) && String(number).length > 15);
  let isShared = false;
  let context = JSON.parse(json, (_, value, { source }) => {
    if (typeof value === "number" && isLong(value)) {
      const isOther = digits.has(value) && digits.get(value) !== source;
      digits.set(value, isOther ? null : source);
      isShared ||= isOther;
    }
    return value;
  });
  if (isShared) {
    context = JSON.parse(json, (_, value, { source }) => (digits.get(value) === null && /^-?\d+$/.test(source) ? BigInt(source) : value));
  }

  const { stringify, rawJSON } = JSON;
  JSON.stringify = (value, replacer, space) => {
    function exact(key, member) {
      if (typeof replacer === "function") member = replacer.call(this, key, member);
      const own = typeof member === "bigint" ? String(member) : digits.get(member);
      return own ? rawJSON(own) : member;
    }
    return stringify(value, Array.isArray(replacer) ? replacer : exact, space);
  };
  return { context, stringify: JSON.stringify };
});
