// Sends chart events to `pages/rendering/chart_events.py`, until each is acknowledged.
let unacknowledged = [];
let lastId = 0;
let channel = null;

export function mountEvents({ setStateValue }, { queueId, acknowledgedId }) {
  channel = { setStateValue, queueId };
  unacknowledged = unacknowledged.filter(
    (event) => event.queueId === queueId && event.id > acknowledgedId,
  );
}

/** Queue an event of the chart with the key `chart`, and request a rerun. */
export function sendEvent(chart, type, detail = null) {
  unacknowledged.push({ queueId: channel.queueId, id: ++lastId, chart, type, detail });
  channel.setStateValue("events", [...unacknowledged]);
}
