WITH cs_1 AS (SELECT *,
  CASE WHEN typeof(t.`age`) IN ('double', 'int', 'bigint') THEN nanvl(CAST(t.`age` AS DOUBLE), NULL) WHEN t.`age` IS NULL OR lower(trim(CAST(t.`age` AS STRING))) IN ('', '<na>', '?', 'n/a', 'na', 'nan', 'nat', 'null') THEN NULL WHEN NOT (trim(CAST(t.`age` AS STRING)) RLIKE '^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$') THEN raise_error('This cell of age is no plain number: ' || trim(CAST(t.`age` AS STRING))) ELSE CAST(trim(CAST(t.`age` AS STRING)) AS DOUBLE) END AS cs_age_0,
  CASE WHEN typeof(t.`annual_income`) IN ('double', 'int', 'bigint') THEN nanvl(CAST(t.`annual_income` AS DOUBLE), NULL) WHEN t.`annual_income` IS NULL OR lower(trim(CAST(t.`annual_income` AS STRING))) IN ('', '<na>', '?', 'n/a', 'na', 'nan', 'nat', 'null') THEN NULL WHEN NOT (trim(CAST(t.`annual_income` AS STRING)) RLIKE '^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$') THEN raise_error('This cell of annual_income is no plain number: ' || trim(CAST(t.`annual_income` AS STRING))) ELSE CAST(trim(CAST(t.`annual_income` AS STRING)) AS DOUBLE) END AS cs_annual_income_1,
  coalesce(lower(trim(regexp_replace(CAST(t.`family` AS STRING), '(\\s|[  　])+', ' '))), '') AS cs_family_2
FROM `bank`.`loans` AS t),
cs_2 AS (SELECT * EXCEPT (cs_age_0, cs_annual_income_1, cs_family_2),
  CASE
    WHEN cs_annual_income_1 > 52403.86e0 THEN CASE
      WHEN cs_age_0 > 66.0e0 THEN 6
      WHEN cs_age_0 <= 18.0e0 THEN 4
      ELSE 5 END
    WHEN cs_family_2 NOT IN ('married') THEN 3
    WHEN (cs_annual_income_1 <= 37389.145000000004e0 OR cs_annual_income_1 IS NULL) THEN 0
    WHEN (cs_age_0 <= 62.5e0 OR cs_age_0 IS NULL) THEN 1
    ELSE 2 END AS cs_tree0
FROM cs_1 AS t),
cs_3 AS (SELECT * EXCEPT (cs_tree0),
  (array(0.9870626582349071e0, 0.052538848711097486e0, 0.9096817058539546e0, 0.9962333121424031e0, 0.9846808950547177e0, 0.007408167781990493e0, 0.9894377660906587e0)[cs_tree0]) / 1 AS cs_p0,
  (array(0.012937341765092925e0, 0.9474611512889024e0, 0.09031829414604536e0, 0.0037666878575969287e0, 0.015319104945282214e0, 0.9925918322180094e0, 0.010562233909341301e0)[cs_tree0]) / 1 AS cs_p1
FROM cs_2 AS t),
cs_4 AS (SELECT * EXCEPT (cs_p0, cs_p1),
  cs_p0 AS cs_p0,
  cs_p1 AS cs_p1,
  CASE greatest(cs_p0, cs_p1) WHEN cs_p0 THEN 'no' WHEN cs_p1 THEN 'yes' END AS cs_prediction
FROM cs_3 AS t)
SELECT * EXCEPT (cs_p0, cs_p1, cs_prediction), cs_prediction AS `prediction`, cs_p0 AS `probability_no`, cs_p1 AS `probability_yes`
FROM cs_4
