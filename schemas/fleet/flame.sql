-- The whole fleet as folded stacks, which opar reads like an archive.
SELECT concat(path, ' ', toString(amount))
FROM (
    SELECT
        if(empty(thread), stack, concat(replaceAll(thread, ';', ':'), ';', stack)) AS path,
        sum(if({weight:UInt8}, weight, samples)) AS amount
    FROM opar.samples
    WHERE event = {event:String} AND time >= {since:DateTime} AND time < {until:DateTime}
    GROUP BY path
    HAVING amount != 0
    ORDER BY path
)
