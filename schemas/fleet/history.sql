-- One function over time. In a stack, a semicolon within a name is spelt as a colon.
WITH has(splitByChar(';', stack), replaceAll({function:String}, ';', ':')) AS on_stack
SELECT
    toDateTime(intDiv(toUInt32(time), {step:UInt32}) * {step:UInt32}, 'UTC') AS start,
    sumIf(samples, function = {function:String}) AS self,
    sumIf(samples, on_stack) AS total,
    sum(samples) AS all_samples,
    round(100 * sumIf(weight, on_stack) / sum(weight), 2) AS total_percent
FROM opar.samples
WHERE event = {event:String} AND time >= {since:DateTime} AND time < {until:DateTime}
GROUP BY start
ORDER BY start
