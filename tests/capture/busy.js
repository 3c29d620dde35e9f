// Spends most of a second of CPU time in one compiled function, under another.
function innerLoop(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

function outerLoop() {
  while (process.cpuUsage().user < 700000) innerLoop(200000);
}

outerLoop();
