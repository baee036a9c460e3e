"""Texts on nothing in particular. A query's cosines with them show what an unrelated text scores.

Changing them changes scores a little, and no stored vector.
"""

ENGLISH = """
The north stairwell is being repainted, so please use the other one.
A violin has four strings, which are tuned in fifths.
We moved the piano to the other side of the hall.
Tomatoes ripen faster when they are kept beside apples.
The committee will publish its findings once all the members have signed.
I think the second draft reads better than the first.
Rain is likely along the coast, with strong wind in the afternoon.
The museum's new wing has pottery, coins and a model of the old harbour.
Hold the lever down until the light turns green, and then let go.
Their goalkeeper was injured, and the match ended in a draw.
Has anyone seen my blue umbrella?
The bridge was built of stone and has stood for three centuries.
Most of the seedlings survived, although the soil was rather dry.
Sort the list first, and then compare each item with the next.
She teaches geography and coaches the swimming team.
Prices of copper and wheat rose slightly, while oil was flat.
The ferry leaves from the second pier and takes about forty minutes.
That film was longer than it needed to be.
Octopuses can change colour to match the rocks around them.
The survey had twelve questions, and about half of the readers answered.
Let the dough rest under a cloth before you roll it out.
We tried a smaller font, but the poster was hard to read.
The library lends maps and sheet music as well as books.
My neighbour is learning to repair old clocks.
""".strip().splitlines()

KOREAN = """
북쪽 계단은 페인트칠 중이니 반대쪽을 이용해 주세요.
가야금은 줄이 열두 개이고 손가락으로 뜯어서 소리를 낸다.
피아노는 강당 맞은편으로 옮겨 놓았어요.
토마토는 사과 옆에 두면 더 빨리 익는다.
위원회는 위원들의 서명이 끝나는 대로 조사 결과를 발표할 예정입니다.
처음 것보다 두 번째 초안이 더 잘 읽히는 것 같아요.
해안 지방에는 비가 오겠고 오후에는 바람이 강하게 불겠습니다.
박물관 신관에는 도자기와 동전, 옛 항구의 모형이 있다.
초록 불이 들어올 때까지 손잡이를 누르고 있다가 놓는다.
상대 골키퍼가 다쳐서 경기는 무승부로 끝났대.
혹시 제 파란 우산 보신 분 있나요?
그 다리는 돌로 지어져 삼백 년째 그 자리에 서 있다.
흙이 꽤 말랐는데도 모종은 대부분 살아남았네요.
목록을 먼저 정렬한 다음 항목을 하나씩 다음 것과 비교한다.
그분은 지리를 가르치면서 수영부도 맡고 계십니다.
구리와 밀 가격은 조금 올랐고 유가는 제자리였다.
배는 두 번째 선착장에서 떠나고 사십 분쯤 걸려요.
그 영화 쓸데없이 길더라.
문어는 주변 바위에 맞춰 몸 색깔을 바꿀 수 있다.
설문은 열두 문항이었고 독자의 절반 정도가 응답했습니다.
반죽은 밀기 전에 천을 덮어 잠시 둔다.
글씨를 줄여 봤는데 포스터가 잘 안 읽혔어요.
도서관에서는 책뿐 아니라 지도와 악보도 빌려준다.
옆집 아저씨는 낡은 시계 고치는 법을 배우는 중이래.
""".strip().splitlines()

SMALL_TALK = """
Thanks a lot!
Hello, how are you?
Good morning, everyone.
Okay, got it.
Bye, see you later.
Haha, nice one.
감사합니다.
안녕하세요.
네, 알겠습니다.
수고하셨어요.
ㅋㅋㅋ 좋네요.
고마워.
""".strip().splitlines()
