// Writes locales.tsv from this Node's ICU, and checks src/script/locales.js against Node with it.

import assert from "node:assert";
import { readFileSync, writeFileSync } from "node:fs";
import vm from "node:vm";

// Only locales with the Gregorian calendar and Latin digits.
const LOCALES = `bg bg-BG ca ca-ES cs cs-CZ da da-DK de de-AT de-CH de-DE el el-GR en en-AU en-CA en-GB en-IE en-IN en-NZ en-SG
  en-US en-ZA es es-AR es-CL es-CO es-ES es-MX es-US et et-EE fi fi-FI fr fr-BE fr-CA fr-CH fr-FR he he-IL hi hi-IN hr hr-HR
  hu hu-HU id id-ID it it-IT ja ja-JP ko ko-KR lt lt-LT lv lv-LV nb nb-NO nl nl-BE nl-NL no no-NO pl pl-PL pt pt-BR pt-PT
  ro ro-RO ru ru-RU sk sk-SK sl sl-SI sv sv-SE tr tr-TR uk uk-UA vi vi-VN zh zh-CN zh-TW`.split(/\s+/);
const CURRENCIES = Intl.supportedValuesOf("currency");

// These are in the order in which locales.js counts them.
const NUMERIC = [undefined, "numeric", "2-digit"];
const DATE = { weekday: [undefined, "short", "long"], year: NUMERIC, month: [...NUMERIC, "short", "long"], day: NUMERIC };
const TIME = { hour: NUMERIC, minute: NUMERIC, second: NUMERIC };
const CLOCKS = [{}, { hour12: true }, { hour12: false }, { hourCycle: "h12" }, { hourCycle: "h23" }];

const combine = (choices) =>
  Object.entries(choices).reduce((all, [key, values]) => all.flatMap((it) => values.map((value) => ({ ...it, [key]: value }))), [{}]);
const DATES = [...combine(DATE), ...["short", "medium", "long", "full"].map((dateStyle) => ({ dateStyle }))];
const TIMES = [...combine(TIME), { timeStyle: "short" }, { timeStyle: "medium" }].flatMap((it) => CLOCKS.map((clock) => ({ ...it, ...clock })));
const range = (length) => Array.from({ length }, (_, index) => index);

function dates(locale) {
  const [names, patterns] = [[], []];
  const share = (list, item) => (list.includes(item) ? list.indexOf(item) : list.push(item) - 1);
  const pattern = (options) => {
    const format = new Intl.DateTimeFormat(locale, { ...options, timeZone: "UTC" });
    const at = ({ month = 3, day = 6, hour = 7 }) => Date.UTC(2003, month, day, hour, 8, 9);
    const isSpacePlain = !format.format(at({})).includes("\u202f");
    const plain = (text) => (isSpacePlain ? text.replaceAll("\u202f", " ") : text);
    const pieces = format.formatToParts(at({})).map(({ type, value }, index) => {
      const listed = (letter, times) => `{${letter}${share(names, times.map((it) => plain(format.formatToParts(at(it))[index].value)).join("|"))}}`;
      if (type === "literal") return plain(value);
      if (type === "month") return listed("M", range(12).map((month) => ({ month })));
      if (type === "weekday") return listed("E", range(7).map((day) => ({ day: 6 + day })));
      if (type === "hour" || type === "dayPeriod") return listed("H", range(24).map((hour) => ({ hour })));
      assert(["year", "day", "minute", "second"].includes(type), `${locale} has a ${type}`);
      return `{${type[0]}${value.length}}`;
    });
    return pieces.join("");
  };
  const joint = (date, time) => pattern({ ...date, ...time }).replace(pattern(time), "{T0}");
  const all = (list, make) => list.map((options) => share(patterns, make(options)));
  return {
    dates: all(DATES, pattern),
    datesWithTime: all(combine(DATE), (date) => joint(date, { hour: "numeric", minute: "numeric", second: "numeric" })),
    stylesWithTime: DATES.slice(-4).map((date) => all(CLOCKS, (clock) => joint(date, { timeStyle: "medium", ...clock }))),
    times: [undefined, "short", "long"].map((weekday) => all(TIMES, (it) => pattern(it.timeStyle ? it : { ...it, weekday }))),
    names,
    patterns,
  };
}

function numbers(locale) {
  // A positive and a negative number, with 1 where the digits go.
  const signs = (options) => {
    const format = new Intl.NumberFormat(locale, { ...options, minimumFractionDigits: 0, maximumFractionDigits: 0 });
    return [1, -1].map((sign) => format.formatToParts(sign).map((it) => (it.type === "integer" ? "1" : it.value)).join("")).join("|");
  };
  const style = (options) => {
    const parts = (number) => new Intl.NumberFormat(locale, { ...options, minimumFractionDigits: 1 }).formatToParts(options.style === "percent" ? number / 100 : number);
    const part = (type) => parts(1234567890).filter((it) => it.type === type).map((it) => it.value);
    const leastGrouped = parts(1234).some((it) => it.type === "group") ? 4 : 5;
    return { signs: signs(options), point: part("decimal")[0], group: part("group")[0], groupSize: part("integer")[1].length, leastGrouped };
  };
  const currency = style({ style: "currency", currency: "XTS", currencyDisplay: "code" });
  const symbols = CURRENCIES.map((code) => [code, signs({ style: "currency", currency: code })]);
  return {
    decimal: style({}),
    percent: style({ style: "percent" }),
    currency,
    symbols: Object.fromEntries(symbols.filter(([code, own]) => own !== currency.signs.replaceAll("XTS", code))),
    notANumber: NaN.toLocaleString(locale),
  };
}

const lines = new Map();
const digitsOf = (currency) => new Intl.NumberFormat("en", { style: "currency", currency }).resolvedOptions().maximumFractionDigits;
lines.set(JSON.stringify(Object.fromEntries(CURRENCIES.map((code) => [code, digitsOf(code)]).filter((it) => it[1] !== 2))), ["currency_digits"]);
for (const locale of LOCALES) {
  const line = JSON.stringify({ ...dates(locale), ...numbers(locale) });
  lines.set(line, [...(lines.get(line) ?? []), locale.toLowerCase()]);
}
writeFileSync("locales.tsv", [...lines].map(([line, locales]) => `${locales.join(" ")}\t${line}\n`).join(""));

const ours = vm.createContext();
vm.runInContext(readFileSync("../src/script/locales.js", "utf8"), ours)({
  table: (name) => [...lines].find(([, locales]) => locales.includes(name))?.[0],
  offset: () => 0,
});
const pick = (list) => list[Math.floor(Math.random() * list.length)];
const calls = LOCALES.flatMap((locale) =>
  range(100).flatMap(() => {
    const date = pick(DATES.slice(pick([0, 0, 0, -4])));
    const time = pick(TIMES.filter((it) => !it.timeStyle === !date.dateStyle));
    const options = { ...pick([date, time, { ...date, ...time }, {}]), timeZone: "UTC" };
    const amount = {
      ...pick([{}, { style: "percent" }, { style: "currency", currency: pick(["USD", "EUR", "GBP", "JPY", "SEK", "CHF", "KWD"]) }]),
      ...pick([{}, { minimumFractionDigits: 2 }, { maximumFractionDigits: 0 }, { maximumSignificantDigits: 3 }, { minimumIntegerDigits: 5 }]),
      ...pick([{}, {}, { useGrouping: false }, { useGrouping: true }, { currencyDisplay: "code" }]),
    };
    return [
      `new Date(${Math.floor(Math.random() * 2e12)}).toLocale${pick(["", "Date", "Time"])}String("${locale}", ${JSON.stringify(options)})`,
      `(${pick([1.005, 0, 999.9995, 1e21, 1e-7, ...(amount.currency ? [] : [NaN, -Infinity]), ...range(9).map((power) => (Math.random() - 0.3) * 10 ** power)])}).toLocaleString("${locale}", ${JSON.stringify(amount)})`,
    ];
  }),
);
const results = calls.map((call) => `try { ${call} } catch (error) { error.name }`).map((code) => [code, vm.runInContext(code, ours), vm.runInThisContext(code)]);
const wrong = results.filter(([, got, wanted]) => got !== wanted);
wrong.forEach((it) => console.log(...it));
console.log(`${results.length - wrong.length} of ${results.length} results are Node's`);
process.exitCode = wrong.length ? 1 : 0;
