-- Ends the other sessions that hold or await a lock on the schema $1 or on one of its tables.
SELECT pg_terminate_backend(pid)
FROM (
    SELECT DISTINCT locks.pid
    FROM pg_locks AS locks, pg_namespace AS schema
    WHERE schema.nspname = $1
      AND locks.pid <> pg_backend_pid()
      AND locks.database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND (locks.relation IN (SELECT oid FROM pg_class WHERE relnamespace = schema.oid)
           OR (locks.classid = 'pg_namespace'::regclass AND locks.objid = schema.oid
               AND locks.locktype = 'object'))
) AS blockers
