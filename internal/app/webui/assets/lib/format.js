import { h } from './dom.js';

const whole = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const dayAndTime = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });
const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });

export const count = (n) => whole.format(n);
export const rate = (perSecond) => `${compact.format(perSecond)}/s`;
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
export const percent = (fraction) => `${(100 * Math.min(Math.max(fraction, 0), 1)).toFixed(2)}%`;
export const clip = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);

/** @param {number} ms */
export function duration(ms) {
  if (ms < 999.5) return `${Math.max(Math.round(ms), 0)} ms`;
  if (ms < 9950) return `${(ms / 1000).toFixed(1)} s`;
  const s = Math.round(ms / 1000);
  if (s < 60) return `${s} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min ${s % 60} s`;
  if (s < 86400) return `${Math.floor(s / 3600)} h ${Math.floor(s / 60) % 60} min`;
  return `${Math.floor(s / 86400)} d ${Math.floor(s / 3600) % 24} h`;
}

/**
 * How long a run or a step took, or has taken so far.
 * @param {{started_at?: string, ended_at?: string, elapsed_ns?: number}} span
 */
export function took({ started_at, ended_at, elapsed_ns }) {
  if (ended_at && elapsed_ns) return duration(elapsed_ns / 1e6);
  return started_at ? duration((ended_at ? Date.parse(ended_at) : Date.now()) - Date.parse(started_at)) : '';
}

function time(iso, text) {
  return h('time', { datetime: iso, title: dayAndTime.format(new Date(iso)) }, text);
}

export const clock = (iso) => time(iso, timeOfDay.format(new Date(iso)));

const calendars = new Map();

function calendar(timeZone) {
  if (!calendars.has(timeZone)) {
    calendars.set(timeZone, new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23', timeZone }));
  }
  return calendars.get(timeZone);
}

/** The date and the clock time, in a zone or else the browser's. */
export function dated(iso, zone) {
  try {
    return time(iso, calendar(zone).format(new Date(iso)));
  } catch {
    return time(iso, iso); // the browser does not know the zone, and this text names its offset
  }
}

/** "3 min ago" or "in 2 h", with the full time on hover. */
export function relative(iso) {
  const ahead = (Date.parse(iso) - Date.now()) / 1000;
  const unit = [[86400, 'd'], [3600, 'h'], [60, 'min'], [1, 's']].find(([seconds]) => Math.abs(ahead) >= seconds);
  if (!unit) return time(iso, 'just now');
  const amount = `${Math.round(Math.abs(ahead) / unit[0])} ${unit[1]}`;
  return time(iso, ahead > 0 ? `in ${amount}` : `${amount} ago`);
}
