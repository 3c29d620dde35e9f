-- The functions in which the fleet spends most.
SELECT function, object, sum(samples) AS self, sum(weight) AS self_weight, uniqExact(host) AS hosts
FROM opar.samples
WHERE event = {event:String} AND time >= {since:DateTime} AND time < {until:DateTime}
GROUP BY function, object
ORDER BY self_weight DESC, function, object
LIMIT {limit:UInt32}
