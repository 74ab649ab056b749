FIRST_PASS = {
    "question_in_setting": 4,
    "telling_terms": 3,
    "title_in_question": 1,
    "opening_of_named_page": 2,
    "opening_of_queried_page": 1.5,
    "query_in_setting": 2,
    "best_rank": 1,
    "page_length": -0.3,
    "length": 0.5,
}
SECOND_PASS = FIRST_PASS | {"pointed_at": 1.5, "opening_pointed_at": 2, "fills_gap": 2, "points_on": 1}
HITS = {"place": 2, "title_in_query": 2, "query_in_hit": 3, "question_in_hit": 1}
