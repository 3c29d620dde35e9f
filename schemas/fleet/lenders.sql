-- For `opar-fleet load`: the pieces with the best files of each binary, the newest first.
SELECT build_id, held, path
FROM (SELECT build_id, max(held) AS held, path, max(archive) AS newest
      FROM opar.objects GROUP BY build_id, path)
WHERE held > 0
ORDER BY held DESC, newest DESC
LIMIT 20 BY build_id
