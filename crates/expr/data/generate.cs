// Writes cultures.tsv and zones.tsv from what .NET knows. See README.md.
#:property PublishAot=false

using System.Globalization;
using System.Text.Encodings.Web;
using System.Text.Json;
using System.Text.Json.Nodes;

var json = new JsonSerializerOptions { Encoder = JavaScriptEncoder.UnsafeRelaxedJsonEscaping };

// Names that are in common use, but that .NET resolves without listing them.
string[] aliases = ["zh-CN", "zh-HK", "zh-MO", "zh-SG", "zh-TW", "no-NO"];
var names = CultureInfo.GetCultures(CultureTypes.AllCultures).Select(culture => culture.Name).Union(aliases).ToHashSet();
File.WriteAllLines("cultures.tsv", names.Order(StringComparer.Ordinal).Select(CultureLine));

var zones = TimeZoneInfo.GetSystemTimeZones()
    .Select(zone => TimeZoneInfo.TryConvertIanaIdToWindowsId(zone.Id, out var name) ? name : null)
    .OfType<string>()
    .Union(["Dateline Standard Time", "UTC-02", "UTC-08", "UTC-09", "UTC-11", "UTC+12", "UTC+13"]);
File.WriteAllLines("zones.tsv", zones.Order(StringComparer.Ordinal).Select(ZoneLine));

string ZoneLine(string name) =>
    TimeZoneInfo.TryConvertWindowsIdToIanaId(name, out var iana) ? $"{name}\t{iana}" : throw new Exception(name);

string CultureLine(string name)
{
    var fields = Fields(name);
    if (name != "")
    {
        foreach (var (key, inherited) in Fields(Parent(name)))
        {
            if (JsonNode.DeepEquals(fields[key], inherited)) fields.Remove(key);
        }
    }
    return $"{name}\t{fields.ToJsonString(json)}";
}

// The longest listed name that this one extends, or the invariant culture.
string Parent(string name)
{
    var parent = name[..Math.Max(name.LastIndexOf('-'), 0)];
    return names.Contains(parent) ? parent : Parent(parent);
}

JsonObject Fields(string name)
{
    var culture = new CultureInfo(name, useUserOverride: false);
    var (dates, numbers) = (culture.DateTimeFormat, culture.NumberFormat);
    dates.Calendar = culture.OptionalCalendars.OfType<GregorianCalendar>().First();
    // Azure runs on Windows, which has a plain space where CLDR has a narrow one.
    string Plain(string text) => text.Replace('\u202f', ' ');
    return JsonSerializer.SerializeToNode(new
    {
        months = dates.MonthNames[..12],
        short_months = dates.AbbreviatedMonthNames[..12],
        months_after_day = dates.MonthGenitiveNames[..12],
        short_months_after_day = dates.AbbreviatedMonthGenitiveNames[..12],
        days = dates.DayNames,
        short_days = dates.AbbreviatedDayNames,
        day_halves = new[] { Plain(dates.AMDesignator), Plain(dates.PMDesignator) },
        era = dates.GetEraName(1),
        date_separator = dates.DateSeparator,
        time_separator = dates.TimeSeparator,
        short_date = Plain(dates.ShortDatePattern),
        long_date = Plain(dates.LongDatePattern),
        short_time = Plain(dates.ShortTimePattern),
        long_time = Plain(dates.LongTimePattern),
        month_day = Plain(dates.MonthDayPattern),
        year_month = Plain(dates.YearMonthPattern),
        minus = numbers.NegativeSign,
        point = numbers.NumberDecimalSeparator,
        group = numbers.NumberGroupSeparator,
        group_sizes = numbers.NumberGroupSizes,
        percent_sign = numbers.PercentSymbol,
        percent = Layouts(0.01m, "P0", numbers),
        currency = Layouts(1m, "C0", numbers),
        currency_digits = numbers.CurrencyDecimalDigits,
        currency_point = numbers.CurrencyDecimalSeparator,
        currency_group = numbers.CurrencyGroupSeparator,
    })!.AsObject();
}

// How a positive and a negative amount are laid out, with 1 where the digits go.
string[] Layouts(decimal one, string format, NumberFormatInfo numbers) =>
    [one.ToString(format, numbers), (-one).ToString(format, numbers)];
