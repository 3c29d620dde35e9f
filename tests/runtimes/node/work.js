// The tests know these lines by their numbers. Its text is not Latin-1: ≠
function inner(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (Math.imul(sum, 31) + i) % 1000003;
  return sum;
}

function middle(n) {
  return inner(n) + 1;
}

exports.outer = function outer(n) {
  let sum = 0;
  for (let i = 0; i < 20; i++)
    sum += middle(n);
  return sum & 1023;
};
