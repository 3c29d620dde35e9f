-- One release against another: the functions whose share of self cost changed most.
WITH (
    SELECT (
        sumIf(weight, label_values[indexOf(label_keys, {label:String})] = {before:String}),
        sumIf(weight, label_values[indexOf(label_keys, {label:String})] = {after:String}))
    FROM opar.samples
    WHERE event = {event:String} AND time >= {since:DateTime} AND time < {until:DateTime}
) AS whole
SELECT
    function,
    before,
    after,
    round(100 * before_weight / tupleElement(whole, 1), 2) AS before_percent,
    round(100 * after_weight / tupleElement(whole, 2), 2) AS after_percent,
    round(after_percent - before_percent, 2) AS change
FROM (
    WITH label_values[indexOf(label_keys, {label:String})] AS release
    SELECT
        function,
        sumIf(samples, release = {before:String}) AS before,
        sumIf(samples, release = {after:String}) AS after,
        sumIf(weight, release = {before:String}) AS before_weight,
        sumIf(weight, release = {after:String}) AS after_weight
    FROM opar.samples
    WHERE event = {event:String} AND time >= {since:DateTime} AND time < {until:DateTime}
        AND (release = {before:String} OR release = {after:String})
    GROUP BY function
)
ORDER BY abs(change) DESC, function
LIMIT {limit:UInt32}
