// The built-in methods that take a locale, whose arguments QuickJS ignores. Each gives what Node.js gives, or throws.
// `host` is made in locales.rs, and data/generate.mjs writes the tables.
(function (host) {
  "use strict";

  const NUMERIC = [undefined, "numeric", "2-digit"];
  const DATE = { weekday: [undefined, "short", "long"], year: NUMERIC, month: [...NUMERIC, "short", "long"], day: NUMERIC };
  const TIME = { hour: NUMERIC, minute: NUMERIC, second: NUMERIC };
  const DATE_STYLES = [undefined, "short", "medium", "long", "full"];
  const TIME_STYLES = [undefined, "short", "medium"];
  const CLOCKS = 5;

  function unsupported(what) {
    throw new RangeError(`${what} is not supported in scripts`);
  }

  function localeOf(locales) {
    const first = Array.isArray(locales) ? locales[0] : locales;
    return first === undefined || first === "default" ? "en-US" : String(first);
  }

  const tables = new Map();
  function table(name) {
    if (!tables.has(name)) tables.set(name, JSON.parse(host.table(name.toLowerCase()) ?? unsupported(`the locale '${name}'`)));
    return tables.get(name);
  }

  // The position of an option's value among those that are honoured.
  function choice(options, key, allowed) {
    const position = allowed.indexOf(options[key]);
    return position < 0 ? unsupported(`${key}: '${options[key]}'`) : position;
  }

  // Throws for any of these options that has other than the value given here.
  function insist(options, only) {
    for (const key in only) choice(options, key, [undefined, only[key]]);
  }

  // The position of the options among all the combinations of these fields.
  function combination(options, fields) {
    return Object.keys(fields).reduce((index, key) => index * fields[key].length + choice(options, key, fields[key]), 0);
  }

  function datePattern(locale, options, shows) {
    let [date, time] = [combination(options, DATE), combination(options, TIME)];
    const [dateStyle, timeStyle] = [choice(options, "dateStyle", DATE_STYLES), choice(options, "timeStyle", TIME_STYLES)];
    if (dateStyle || timeStyle) {
      if (date || time || (dateStyle && !shows.date) || (timeStyle && !shows.time)) {
        throw new TypeError("dateStyle and timeStyle can't be used with this method, or with single fields");
      }
      // The styles come after the last combination of fields.
      date = dateStyle && combination({ weekday: "long", year: "2-digit", month: "long", day: "2-digit" }, DATE) + dateStyle;
      time = timeStyle && combination({ hour: "2-digit", minute: "2-digit", second: "2-digit" }, TIME) + timeStyle;
    } else if (!(shows.date && date) && !(shows.time && time)) {
      if (shows.date) date = combination({ year: "numeric", month: "numeric", day: "numeric" }, DATE);
      if (shows.time) time = combination({ hour: "numeric", minute: "numeric", second: "numeric" }, TIME);
    }
    if (!time) return locale.patterns[locale.dates[date]];
    const cycle = () => [0, 3, 4][choice(options, "hourCycle", [undefined, "h12", "h23"])];
    const clock = options.hour12 === undefined ? cycle() : options.hour12 ? 1 : 2;
    const timePattern = (weekday) => locale.patterns[locale.times[weekday][time * CLOCKS + clock]];
    if (date === combination({ weekday: options.weekday }, DATE)) return timePattern(choice(options, "weekday", DATE.weekday));
    const joint = locale.patterns[dateStyle ? locale.stylesWithTime[dateStyle - 1][clock] : locale.datesWithTime[date]];
    return joint.includes("{T0}") ? joint.replace("{T0}", timePattern(0)) : unsupported("this date with a time");
  }

  function formatDate(date, locales, options = {}, shows) {
    const instant = Date.prototype.getTime.call(date);
    if (Number.isNaN(instant)) return "Invalid Date";
    insist(options, { calendar: "gregory", numberingSystem: "latn", era: undefined, dayPeriod: undefined });
    insist(options, { timeZoneName: undefined, fractionalSecondDigits: undefined });
    const locale = table(localeOf(locales));
    const zone = options.timeZone;
    const seconds = zone === undefined ? -60 * date.getTimezoneOffset() : host.offset(String(zone), instant);
    if (seconds === undefined) throw new RangeError(`Invalid time zone specified: ${zone}`);
    const clock = new Date(instant + 1000 * seconds);
    const year = clock.getUTCFullYear();
    if (!(year >= 1 && year <= 9999)) unsupported("a year outside 1 to 9999");
    const listed = { M: clock.getUTCMonth(), E: clock.getUTCDay(), H: clock.getUTCHours() };
    const counted = { d: clock.getUTCDate(), m: clock.getUTCMinutes(), s: clock.getUTCSeconds() };
    return datePattern(locale, options, shows).replace(/\{(.)(\d+)\}/g, (_, field, number) => {
      if (field === "y") return number === "2" ? String(year % 100).padStart(2, "0") : year;
      return field in listed ? locale.names[number].split("|")[listed[field]] : String(counted[field]).padStart(number, "0");
    });
  }

  function count(options, key, least, most) {
    if (options[key] === undefined) return undefined;
    if (!(options[key] >= least && options[key] <= most)) throw new RangeError(`${key} value is out of range.`);
    return Math.floor(options[key]);
  }

  // The digits before and after the point. A half rounds away from zero, by the number's shortest spelling.
  function round(number, shift, options, usual) {
    const [mantissa, exponent = 0] = String(number).replace(/^-/, "").split("e");
    const [whole, fraction = ""] = mantissa.split(".");
    const digits = BigInt(whole + fraction);
    const scale = digits ? fraction.length - exponent - shift : 0;
    let [least, most] = [count(options, "minimumFractionDigits", 0, 20), count(options, "maximumFractionDigits", 0, 20)];
    least ??= Math.min(usual.least, most ?? usual.least);
    most ??= Math.max(usual.most, least);
    if (least > most) throw new RangeError("maximumFractionDigits value is out of range.");
    const fewest = count(options, "minimumSignificantDigits", 1, 21);
    const significant = count(options, "maximumSignificantDigits", fewest ?? 1, 21) ?? (fewest && 21);
    if (significant) most = significant - String(digits).length + scale;
    const power = 10n ** BigInt(Math.abs(scale - most));
    const kept = String(scale > most ? (digits + power / 2n) / power : digits * power);
    if (significant) least = Math.max(0, (fewest ?? 1) - (digits ? kept.length - most : 1));
    const [padded, places] = [kept.padStart(most + 1, "0") + "0".repeat(Math.max(0, -most)), Math.max(0, most)];
    const point = padded.length - places;
    return [padded.slice(0, point), padded.slice(point).replace(/0+$/, "").padEnd(least, "0")];
  }

  function formatNumber(number, locales, options = {}) {
    insist(options, { notation: "standard", signDisplay: "auto", currencySign: "standard", numberingSystem: "latn" });
    insist(options, { roundingMode: "halfExpand", roundingPriority: "auto", roundingIncrement: 1, trailingZeroDisplay: "auto" });
    const locale = table(localeOf(locales));
    choice(options, "style", [undefined, "decimal", "percent", "currency"]);
    const style = locale[options.style ?? "decimal"];
    let [signs, usual] = [style.signs, { least: 0, most: options.style === "percent" ? 0 : 3 }];
    if (options.style === "currency") {
      if (options.currency === undefined) throw new TypeError("Currency code is required with currency style.");
      const code = String(options.currency).toUpperCase();
      if (!/^[A-Z]{3}$/.test(code)) throw new RangeError(`Invalid currency code: ${code}`);
      const isCode = choice(options, "currencyDisplay", ["code", "symbol", undefined]) === 0;
      signs = (!isCode && locale.symbols[code]) || signs.replaceAll("XTS", code);
      usual.least = usual.most = table("currency_digits")[code] ?? 2;
    }
    const signed = (text) => signs.split("|")[number < 0 || Object.is(number, -0) ? 1 : 0].replace("1", text);
    if (typeof number === "number" && !Number.isFinite(number)) {
      if (style === locale.currency) unsupported("an amount that is not a finite number");
      return signed(Number.isNaN(number) ? locale.notANumber : "∞");
    }
    let [whole, fraction] = round(number, options.style === "percent" ? 2 : 0, options, usual);
    whole = whole.padStart(count(options, "minimumIntegerDigits", 1, 21) ?? 1, "0");
    const groupings = [undefined, "auto", true, "always", "min2", false];
    const leastGrouped = [style.leastGrouped, style.leastGrouped, 4, 4, 5, Infinity][choice(options, "useGrouping", groupings)];
    if (whole.length >= leastGrouped) whole = whole.replace(new RegExp(`\\B(?=(\\d{${style.groupSize}})*\\d{3}$)`, "g"), style.group);
    return signed(fraction ? whole + style.point + fraction : whole);
  }

  // Turkish and Azerbaijani have a dotted and a dotless i. Lithuanian and Greek have rules for accents.
  function changeCase(text, locales, isUpper) {
    const language = localeOf(locales).toLowerCase().split("-")[0];
    if (language === "lt" || (language === "el" && isUpper)) unsupported(`letter case in '${language}'`);
    if (language === "tr" || language === "az") {
      text = isUpper ? text.replaceAll("i", "İ") : text.replace(/İ|I\u0307/g, "i").replaceAll("I", "ı");
    }
    return isUpper ? text.toUpperCase() : text.toLowerCase();
  }

  function compare(text, other, locales, options = {}) {
    insist(options, { usage: "sort", collation: "default" });
    const sensitivity = choice(options, "sensitivity", ["base", "accent", "case", "variant", undefined]);
    const caseFirst = choice(options, "caseFirst", [undefined, "upper", "lower", "false"]);
    const [locale, isNumeric, ignoresPunctuation] = [localeOf(locales), !!options.numeric, !!options.ignorePunctuation];
    const settings = { locale, isNumeric, ignoresPunctuation, isUpperFirst: caseFirst ? caseFirst === 1 : undefined };
    Object.assign(settings, { ignoresAccents: sensitivity === 0 || sensitivity === 2, ignoresCase: sensitivity < 2 });
    return host.compare(text.toWellFormed(), other.toWellFormed(), settings) ?? unsupported(`the order of text in '${locale}'`);
  }

  function define(type, methods) {
    for (const name in methods) Object.defineProperty(type.prototype, name, { value: methods[name] });
  }

  define(Date, {
    toLocaleString(locales, options) {
      return formatDate(this, locales, options, { date: true, time: true });
    },
    toLocaleDateString(locales, options) {
      return formatDate(this, locales, options, { date: true });
    },
    toLocaleTimeString(locales, options) {
      return formatDate(this, locales, options, { time: true });
    },
  });
  for (const type of [Number, BigInt]) {
    define(type, {
      toLocaleString(locales, options) {
        return formatNumber(type.prototype.valueOf.call(this), locales, options);
      },
    });
  }
  for (const type of [Array, Object.getPrototypeOf(Int8Array)]) {
    define(type, {
      toLocaleString(locales, options) {
        return Array.from(this, (item) => item?.toLocaleString(locales, options)).join(",");
      },
    });
  }
  define(String, {
    toLocaleUpperCase(locales) {
      return changeCase(String(this), locales, true);
    },
    toLocaleLowerCase(locales) {
      return changeCase(String(this), locales, false);
    },
    localeCompare(other, locales, options) {
      return compare(String(this), String(other), locales, options);
    },
  });
});
