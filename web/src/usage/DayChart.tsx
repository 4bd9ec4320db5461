import type { UsageLine } from "@keel/client";
import { AxisBottom, AxisLeft } from "@visx/axis";
import { GridRows } from "@visx/grid";
import { useParentSize } from "@visx/responsive";
import { scaleBand, scaleLinear } from "@visx/scale";
import { useState } from "react";
import { count, plural } from "~/data/format.ts";
import { type Measure, spending, type Total, total } from "./totals.ts";

const dayName = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumSignificantDigits: 3 });

const plot = { top: 8, bottom: 176, left: 48 };
const axis = {
  hideAxisLine: true,
  hideTicks: true,
  tickLabelProps: { fill: "var(--color-faint)", fontFamily: "inherit", fontSize: 11 },
};
const widestBar = 32;
const dayLabelWidth = 72;

type Day = Total & { name: string };

const headline = (day: Day) => `${day.name}: ${spending(day)}`;
const volume = (day: Day) => `${count(day.tokens)} tokens in ${plural(day.requests, "request")}`;

export function DayChart({ days, lines, measure }: { days: string[]; lines: UsageLine[]; measure: Measure }) {
  const { parentRef, width } = useParentSize({ debounceTime: 0 });
  const [pointed, point] = useState<number>();
  const sums = days.map((day) => ({
    name: dayName.format(new Date(day)),
    ...total(lines.filter((line) => line.day === day)),
  }));
  const right = Math.max(width, plot.left);
  const x = scaleBand({ domain: [...sums.keys()], range: [plot.left, right] });
  const highest = Math.max(...sums.map((sum) => sum[measure] ?? 0)) || 1;
  const y = scaleLinear({ domain: [0, highest], range: [plot.bottom, plot.top] }).nice(4);
  const middle = (index: number) => (x(index) ?? 0) + x.step() / 2;
  const barWidth = Math.min(widestBar, x.step() * 0.8);
  const labelled = (index: number) =>
    index % Math.ceil(dayLabelWidth / x.step()) === 0 && middle(index) < right - dayLabelWidth / 4;
  const amount = measure === "tokens" ? count : dollars.format;
  const at = Math.min(pointed ?? 0, sums.length - 1);
  const day = sums[at];

  return (
    <div
      ref={parentRef}
      className="relative h-50 rounded-sm outline-accent outline-offset-4 has-focus-visible:outline-2"
    >
      {/* The keyboard and screen readers step through the days with this. */}
      <input
        type="range"
        className="sr-only"
        aria-label="Usage by day"
        aria-valuetext={day && `${headline(day)}, ${volume(day)}`}
        max={sums.length - 1}
        value={at}
        onChange={(event) => point(event.target.valueAsNumber)}
        onFocus={() => point(at)}
        onBlur={() => point(undefined)}
      />
      <svg aria-hidden className="size-full" onMouseLeave={() => point(undefined)}>
        <GridRows scale={y} numTicks={4} left={plot.left} width={right - plot.left} stroke="var(--color-line)" />
        <AxisLeft {...axis} scale={y} numTicks={4} left={plot.left} tickFormat={(tick) => amount(Number(tick))} />
        <AxisBottom
          {...axis}
          scale={x}
          top={plot.bottom}
          tickValues={x.domain().filter(labelled)}
          tickFormat={(index) => sums[index]?.name}
        />
        {sums.map(({ name, [measure]: value }, index) => (
          <g key={name} transform={`translate(${middle(index)} 0)`} onPointerEnter={() => point(index)}>
            <rect
              x={-x.step() / 2}
              y={plot.top}
              width={x.step()}
              height={plot.bottom - plot.top}
              className={index === pointed ? "fill-wash" : "fill-transparent"}
            />
            {value ? (
              <rect
                data-bar
                x={-barWidth / 2}
                y={y(value)}
                width={barWidth}
                height={plot.bottom - y(value)}
                rx={2}
                className="fill-accent"
              />
            ) : null}
          </g>
        ))}
      </svg>
      {pointed !== undefined && day && (
        <div
          aria-hidden
          className="popup pointer-events-none absolute top-2 px-2.5 py-1.5 text-sm"
          style={middle(at) < width / 2 ? { left: middle(at) + widestBar } : { right: width - middle(at) + widestBar }}
        >
          <p className="font-medium">{headline(day)}</p>
          <p className="text-soft">{volume(day)}</p>
        </div>
      )}
    </div>
  );
}
