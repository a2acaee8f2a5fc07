import { useHistory } from "../../api/jobs";
import { duration, rate } from "../../format";
import { Chart } from "../../ui/chart";
import { Loaded } from "../../ui/states";

const PEAK_SAMPLES = 4;

/** Lag rises until each commit and then falls to nothing, so only its peaks tell of a trend. */
function peaks(lags: (number | null)[]): (number | null)[] {
  return lags.map((lag, i) => {
    const recent = lags.slice(Math.max(0, i + 1 - PEAK_SAMPLES), i + 1);
    return lag === null ? null : Math.max(...recent.map((each) => each ?? 0));
  });
}

/** Of one mirror, or else of all. */
export function LiveCharts({ mirror }: { mirror?: string }) {
  return (
    <Loaded load={useHistory(mirror)}>
      {(history) => (
        <div class="pair">
          <Chart
            title="Peak lag behind the source"
            colour="--accent"
            times={history.time}
            values={peaks(history.lag)}
            format={duration}
          />
          <Chart
            title="Changes a second"
            colour="--violet"
            times={history.time}
            values={history.rate}
            format={rate}
          />
        </div>
      )}
    </Loaded>
  );
}
