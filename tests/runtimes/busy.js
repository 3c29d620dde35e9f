// Spends half a second of CPU time in one compiled function, under another.
function innerLoop(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

function outerLoop() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 500000) innerLoop(200000);
}

outerLoop();
