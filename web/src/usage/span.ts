import { dayMs, iso, month } from "../format";

export const slotSeconds = 300;
const slotMs = slotSeconds * 1000;

/** The stretch of time that a customer's page shows. */
interface Span {
  from: string;
  to: string;
  /** The month in which it ends, such as 2026-02. */
  month: string;
  title: string;
}

const recentDays: Record<string, number> = { day: 1, week: 7, days: 30 };

/** Whether a text names a UTC day or month, such as 2026-02. */
export function isCalendarPeriod(text: string): boolean {
  return /^\d{4}-\d\d(-\d\d)?$/.test(text) && !Number.isNaN(Date.parse(text));
}

/** Reads the URL's `period`: a UTC day, a month, or one of the recent spans, which end with the running slot. */
export function spanOf(period: string | undefined, now: number): Span {
  if (period && isCalendarPeriod(period)) {
    const start = new Date(period);
    const isDay = period.length > 7;
    const end = isDay ? start.getTime() + dayMs : Date.UTC(start.getUTCFullYear(), start.getUTCMonth() + 1);
    return {
      from: iso(start.getTime()),
      to: iso(end),
      month: period.slice(0, 7),
      title: isDay ? period : month(period),
    };
  }
  const days = recentDays[period ?? ""] ?? 1;
  const end = now - (now % slotMs) + slotMs;
  return {
    from: iso(end - days * dayMs),
    to: iso(end),
    month: iso(now).slice(0, 7),
    title: days === 1 ? "The last 24 hours" : `The last ${days} days`,
  };
}

/** Like `spanOf`, for what is kept by the UTC day. A recent span is so many days, up to and with today. */
export function wholeDaysOf(period: string | undefined, now: number): Span {
  if (period && isCalendarPeriod(period)) return spanOf(period, now);
  const days = recentDays[period ?? ""] ?? 30;
  const end = now - (now % dayMs) + dayMs;
  return {
    from: iso(end - days * dayMs),
    to: iso(end),
    month: iso(now).slice(0, 7),
    title: days === 1 ? "Today" : `The last ${days} days`,
  };
}
