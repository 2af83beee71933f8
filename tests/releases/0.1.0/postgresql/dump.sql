SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.instance (
    id character varying NOT NULL
);
CREATE TABLE public.jobs (
    number bigint NOT NULL,
    id character varying NOT NULL,
    owner character varying NOT NULL,
    status character varying NOT NULL,
    idempotency_key character varying,
    fingerprint character varying,
    uploads json NOT NULL,
    input json NOT NULL,
    options json NOT NULL,
    warnings json NOT NULL,
    upload_bytes bigint NOT NULL,
    result_bytes bigint NOT NULL,
    lane integer NOT NULL,
    turn double precision NOT NULL,
    ticket character varying,
    attempt integer NOT NULL,
    handed_back integer NOT NULL,
    lease_until double precision,
    sweep_at double precision,
    stage character varying,
    fraction double precision NOT NULL,
    seconds_left double precision,
    results json NOT NULL,
    error json,
    created_at double precision NOT NULL,
    started_at double precision,
    finished_at double precision
);
CREATE SEQUENCE public.jobs_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.jobs_number_seq OWNED BY public.jobs.number;
CREATE TABLE public.queue_clock (
    turn double precision NOT NULL
);
CREATE TABLE public.totals (
    kind character varying NOT NULL,
    name character varying NOT NULL,
    value double precision NOT NULL
);
ALTER TABLE ONLY public.jobs ALTER COLUMN number SET DEFAULT nextval('public.jobs_number_seq'::regclass);
INSERT INTO public.alembic_version VALUES ('0001');
INSERT INTO public.instance VALUES ('8830ae01bbbd48d09d05cafa81c3361e');
INSERT INTO public.jobs VALUES (1, '2f854ff51bb345fe8af7be6ac65e9400', 'local', 'succeeded', 'succeeded', 'd5c15b1fa054b7fd1591849c140a1527c96ca72896a3d57c93c8aa6eac4aeed2', '{"audio": ["r\u00e9union.flac"], "references": ["a", "b"]}', '{"rate": 8000, "channels": 2, "samples": 4000, "seconds": 0.5}', '{"sources": 2, "method": "refined", "seed": 0, "format": "wav", "microphone": "all", "window_ms": 128.0, "hop_ms": 32.0}', '[]', 29547, 239362, 0, 1.09609375, '47418e3ae3f04c65820d7f64c6151a72', 1, 0, NULL, NULL, NULL, 1, NULL, '["metrics.json", "mixing.npz", "preview.json", "preview_1.mp3", "preview_1.png", "preview_2.mp3", "preview_2.png", "preview_mixture.mp3", "preview_mixture.png", "source_1.wav", "source_2.wav", "speakers.labels.txt", "speakers.rttm"]', NULL, 1798761906.565229, 1798761906.590184, 1798761907.033975);
INSERT INTO public.jobs VALUES (2, '3b49c37413d64c2184491803651325c5', 'local', 'failed', 'failed', '62b8b8c8c535cd6bd93490410b8e9d57d48d0c3913d9e45373ba8b852c9c894b', '{"audio": ["silence.flac"], "references": []}', '{"rate": 8000, "channels": 2, "samples": 4000, "seconds": 0.5}', '{"sources": 2, "method": "refined", "seed": 0, "format": "wav", "microphone": "all"}', '[]', 102, 0, 0, 2.1921875, '72c30481923a4ae793a334583b76fce3', 1, 0, NULL, NULL, NULL, 0, NULL, '[]', '{"code": "silent_input", "detail": "The recording is silent. Check that the right file was exported.", "caused_by_input": true}', 1798761907.077568, 1798761907.089023, 1798761907.103227);
INSERT INTO public.jobs VALUES (3, '7e92925bbdd3419e9933f70bbe713e76', 'local', 'canceled', 'canceled', 'd62ce726e6dd8017cf335d00d636b247c273e67c0cf3675af0eef6227845d9fb', '{"audio": ["unwanted.flac"], "references": []}', '{"rate": 8000, "channels": 2, "samples": 4000, "seconds": 0.5}', '{"sources": 2, "method": "mask", "seed": 0, "format": "wav", "microphone": "all", "window_ms": 128.0, "hop_ms": 16.0, "aligner": "search"}', '[]', 11336, 0, 0, 3.3861656250000003, NULL, 0, 0, NULL, 1798761910.4898, NULL, 0, NULL, '[]', NULL, 1798761910.396818, NULL, 1798761910.4898);
INSERT INTO public.jobs VALUES (4, 'e86e427c267a493bba5b4a0c7ee227f9', 'local', 'queued', 'queued', 'a5c8e587d0872e6ff82517f49e99cf64f3a1454b24ee9a2e957625efaa166141', '{"audio": ["left.flac", "right.flac"], "references": []}', '{"rate": 8000, "channels": 2, "samples": 4000, "seconds": 0.5}', '{"sources": 2, "method": "refined", "seed": 0, "format": "flac", "microphone": "all"}', '[]', 11433, 76000, 0, 3.2882812500000003, NULL, 0, 0, NULL, NULL, NULL, 0, NULL, '[]', NULL, 1798761910.500181, NULL, NULL);
INSERT INTO public.queue_clock VALUES (2.1921875);
INSERT INTO public.totals VALUES ('outcomes', 'succeeded', 1);
INSERT INTO public.totals VALUES ('stages', 'aligning', 0.019312153999976545);
INSERT INTO public.totals VALUES ('stages', 'checking', 0.0002123069999697691);
INSERT INTO public.totals VALUES ('stages', 'clustering', 0.0008778289999327171);
INSERT INTO public.totals VALUES ('stages', 'decoding', 0.0016288389999772335);
INSERT INTO public.totals VALUES ('stages', 'estimating the mixing', 0.015698194000037802);
INSERT INTO public.totals VALUES ('stages', 'previewing', 0.045730746999993244);
INSERT INTO public.totals VALUES ('stages', 'refining', 0.07716530100003638);
INSERT INTO public.totals VALUES ('stages', 'scoring', 0.1156197149999798);
INSERT INTO public.totals VALUES ('stages', 'separating', 0.03801871400003165);
INSERT INTO public.totals VALUES ('stages', 'surveying', 0.00842356300006486);
INSERT INTO public.totals VALUES ('stages', 'tying the bins', 0.002276015000006737);
INSERT INTO public.totals VALUES ('stages', 'writing', 0.019999068999936753);
INSERT INTO public.totals VALUES ('attempts', 'started', 2);
INSERT INTO public.totals VALUES ('outcomes', 'failed', 1);
INSERT INTO public.totals VALUES ('outcomes', 'canceled', 1);
SELECT pg_catalog.setval('public.jobs_number_seq', 4, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.instance
    ADD CONSTRAINT instance_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.totals
    ADD CONSTRAINT totals_pkey PRIMARY KEY (kind, name);
CREATE UNIQUE INDEX jobs_by_id ON public.jobs USING btree (id);
CREATE UNIQUE INDEX jobs_by_key ON public.jobs USING btree (owner, idempotency_key);
CREATE INDEX jobs_by_owner ON public.jobs USING btree (owner, number);
CREATE INDEX jobs_by_owner_and_status ON public.jobs USING btree (owner, status, number);
CREATE INDEX jobs_by_status ON public.jobs USING btree (status, turn, number);
CREATE INDEX jobs_to_expire ON public.jobs USING btree (finished_at);
CREATE INDEX jobs_to_sweep ON public.jobs USING btree (sweep_at);
