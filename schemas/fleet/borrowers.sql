-- For `opar-fleet load`: the pieces that were loaded without all of a binary's files.
SELECT build_id, level, arrayStringConcat(groupArray(archive), ' ')
FROM (SELECT build_id, archive, max(named) AS level
      FROM opar.objects WHERE load GLOBAL IN (SELECT load FROM opar.loads)
      GROUP BY build_id, archive)
WHERE level < 3
GROUP BY build_id, level
