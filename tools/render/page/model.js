// The side panel's section on the timing model.

const STALLS = ['global_memory', 'barrier', 'shared_memory', 'dependency', 'branch', 'pipe_busy', 'not_selected'];
const percent = (share) => `${Math.round(100 * share)}%`;

const describeShares = (shares) => Object.entries(shares ?? {}).filter(([, share]) => share >= 0.005)
  .sort((a, b) => b[1] - a[1]).map(([name, share]) => `${name.replaceAll('_', ' ')} ${percent(share)}`).join(', ');

function rooflineChart({flops, dram_bytes: bytes, time_us: time, peak_flops_per_second: peak, peak_bytes_per_second: bandwidth}) {
  if (!flops || !bytes) return null;
  const ridge = peak / bandwidth;
  const intensity = flops / bytes;
  const roof = [Math.min(intensity, ridge) / 4, ridge, Math.max(intensity, ridge) * 4]
    .map((x) => [x, Math.min(peak, x * bandwidth) / 1e9]);
  return lineChart([{name: 'roofline', points: roof}, {name: 'this launch', points: [[intensity, flops / time / 1e3]]}],
    'FLOPs for each byte of DRAM', true, PICTURE_WIDTH, 190, 'GFLOP/s');
}

function warpChart({picture: intervals, warps_per_sm: warps}) {
  const spans = intervals.map(([track, begin, end, state]) =>
    ({track, begin, end, label: state, colour: state === 'issuing' ? 'issuing' : `${SERIES[STALLS.indexOf(state)]} waiting`}));
  return spans.length > 0 && html('figure', {},
    spanChart(range(warps).map((warp) => `warp ${warp}`), spans, 'cycles', PICTURE_WIDTH, Math.min(10, 192 / warps)),
    html('figcaption', {}, html('span', {class: 'issuing'}, '■ issuing  '), legend(STALLS.map((name) => name.replace('_', ' ')))));
}

function blockChart({placements}) {
  const spans = placements.map(([track, , begin, end], block) =>
    ({track, begin, end, colour: 'ld waiting', label: `block ${block}: ${figureText(end - begin)} µs`}));
  const sms = spans.reduce((count, {track}) => Math.max(count, track + 1), 0);
  return sms > 0 && html('figure', {},
    spanChart(range(sms).map((sm) => `SM ${sm}`), spans, 'µs', PICTURE_WIDTH, Math.min(10, 160 / sms)),
    html('figcaption', {}, 'The blocks differ in length. This is when each SM has any.'));
}

function showModel({model, advice}) {
  byId('model').hidden = !model;
  if (!model) return;
  replaceContent(byId('model'),
    html('h2', {}, 'Timing', html('span', {class: 'faint'}, `modelled for the ${model.gpu}, not measured`)),
    facts({
      Time: `${figureText(model.time_us)} µs, limited by ${model.limited_by}`,
      Why: model.reason,
      Gains: advice.some((one) => one.modelled_us) && advice.filter((one) => one.modelled_us).map((one) =>
        html('div', {}, `${figureText(one.modelled_us)} µs without the ${one.kind} at PTX line ${one.line}`)),
      Code: `${model.why_estimated ? `a rougher estimate from the PTX, as ${model.why_estimated}` :
        'the SASS that ptxas made'}, with a ${model.cache} cache`,
      ...(model.left_out.length && {'Left out': `${model.left_out.join(', ')}, so this time cannot be trusted`}),
      Busy: describeShares(model.utilisation),
      Stalls: describeShares(model.stalls),
      Caches: `loads hit ${percent(model.l1_hit_rate)} in the L1 and ${percent(model.l2_hit_rate)} in the L2`,
    }),
    warpChart(model), blockChart(model), rooflineChart(model));
}
