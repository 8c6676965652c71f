// The page of a whole program: its errors, findings and kernels, with a profile of the chosen one.

const run = JSON.parse(byId('report').textContent);
const times = (count) => count > 1 && html('span', {class: 'faint'}, ` (${withCommas(count)} times)`);
const baseName = (path) => path.split('/').pop();

function errorPart({call, error, message, count}) {
  return [html('p', {}, html('strong', {class: 'costly'}, call ? `${call} returned ${error}` : `A launch failed with ${error}`), times(count)),
    message && html('pre', {}, message)];
}

function partyText({action, thread, block, source, quote, line, instruction}) {
  return [html('strong', {}, action), ` by thread (${thread.join(', ')}) of block (${block.join(', ')})\n`,
    source && [html('span', {class: 'faint'}, `  ${baseName(source.file)}:${source.line}  `), `${quote}\n`],
    html('span', {class: 'faint'}, `  PTX line ${line}  `), `${instruction}\n`];
}

function findingPart({kind, kernel, message, count, parties}) {
  return [html('p', {}, html('strong', {class: 'costly'}, kind), times(count), `: ${message}`),
    kernel && html('pre', {}, parties.map(partyText))];
}

const COUNTS = {
  'warp instructions': (t) => t.warp_instructions,
  'lanes': (t) => Math.round((10 * t.thread_instructions) / (t.warp_instructions || 1)) / 10,
  'sectors': (t) => t.global_load_sectors + t.global_store_sectors,
  'excess': (t) => t.global_load_sectors + t.global_store_sectors - t.global_load_ideal_sectors - t.global_store_ideal_sectors,
  'bank conflicts': (t) => t.shared_load_bank_conflicts + t.shared_store_bank_conflicts,
  'divergent branches': (t) => t.divergent_branches,
  'flops': (t) => t.flops,
};

const TIMES = {
  'time (µs)': (k) => k.time_us.toFixed(1),
  'each (µs)': (k) => (k.time_us / k.launches).toFixed(2),
  'registers': (k) => k.resources.registers,
  'shared bytes': (k) => withCommas(k.resources.static_shared_bytes + k.resources.dynamic_shared_bytes),
  'local bytes': (k) => withCommas(k.resources.local_bytes),
  'code': (k) => k.code,
};

function capturePart({kernel, file, message}) {
  return html('p', {}, html('strong', {class: file ? '' : 'costly'}, file ?? `${kernel} was not captured`), message && `: ${message}`);
}

const profiled = run.kernels.some((kernel) => kernel.totals);
const timed = run.kernels.some((kernel) => kernel.resources);
const work = (kernel) => kernel.totals?.warp_instructions ?? kernel.time_us ?? 0;
const kernels = [...run.kernels].sort((a, b) => work(b) - work(a));
const profileHeading = html('h2');
const profileFrame = html('iframe', {title: 'The profile of the chosen kernel'});

function showProfile(kernel) {
  profileHeading.textContent = timed ? kernel.heading : `${kernel.heading} (counts are sums over them)`;
  profileFrame.srcdoc = kernel.page;
  kernelRows.forEach((row, i) => row.classList.toggle('chosen', kernels[i] === kernel));
}

const kernelRows = kernels.map((kernel) => html('tr', {},
  html('td', {class: 'name', title: kernel.demangled},
    kernel.page ? html('button', {onclick: () => showProfile(kernel)}, kernel.short_name) : kernel.short_name),
  html('td', {}, kernel.block.join(' × ').replace(/( × 1)+$/, '')),
  html('td', {}, withCommas(kernel.launches)),
  run.checked && html('td', {class: kernel.findings.length > 0 ? 'costly' : ''}, kernel.findings.length),
  timed && Object.values(TIMES).map((cell) => html('td', {}, cell(kernel))),
  kernel.totals && Object.values(COUNTS).map((count) => html('td', {}, withCommas(count(kernel.totals))))));

const errors = [...run.failed_launches, ...run.api_errors];
const columns = ['kernel', 'block', 'launches', ...(run.checked ? ['findings'] : []), ...Object.keys(profiled ? COUNTS : timed ? TIMES : {})];
const shown = kernels.find((kernel) => kernel.page);
document.title = `ptxlab: ${run.command.join(' ')}`;
byId('title').textContent = run.command.join(' ');
byId('subtitle').textContent = run.summary;
byId('sheet').classList.add('program');
replaceContent(byId('sheet'),
  run.notes.map((note) => html('p', {class: 'costly'}, note)),
  html('h2', {}, profiled ? 'Kernels, the busiest first (counted on the CPU device)' :
    timed ? 'Kernels, the slowest first (measured with CUPTI)' : 'Kernels'),
  kernels.length === 0 ? html('p', {}, 'None was launched.') :
    html('div', {class: 'long'}, html('table', {}, html('tr', {}, columns.map((name) => html('th', {}, name))), kernelRows)),
  errors.length > 0 && [html('h2', {}, 'Errors'), errors.map(errorPart)],
  run.findings.length > 0 && [html('h2', {}, 'Copies'), run.findings.map(findingPart)],
  kernels.filter(({findings}) => findings?.length > 0).map(({heading, findings}) => [html('h2', {}, heading), findings.map(findingPart)]),
  run.captures.length > 0 && [html('h2', {}, 'Captures'), run.captures.map(capturePart)],
  shown && [profileHeading, profileFrame]);
if (shown) showProfile(shown);
