"""What English needs beyond a stemmer: its function words and its irregular forms."""

_FUNCTION_WORDS = """
a about after again all also am an and any are as at be because been before being both but by
can could d did do does doing during each either for from had has have having he her here hers
herself him himself his how i if in into is it its itself just ll m may me might much must my
myself nor of on onto or our ours please re s shall she should so some such t than that the their
theirs them themselves then there these they this those through to too until upon us ve very was
we were what when where whether which while who whom whose why will with would you your yours
yourself
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())

# Each group is a base form and then its irregular forms.
# Forms that are also common words in their own right (left, saw, rose, bit) are not here.
_IRREGULAR = """
become became; begin began begun; bend bent; bite bitten; blow blew blown; break broke broken;
bring brought; build built; burn burnt; buy bought; catch caught; child children;
choose chose chosen; come came; deal dealt; dig dug; draw drew drawn; dream dreamt;
drink drank drunk; drive drove driven; eat ate eaten; fall fell fallen; feed fed; feel felt;
fight fought; find found; fly flew flown; foot feet; forbid forbade forbidden;
forget forgot forgotten; forgive forgave forgiven; freeze froze frozen; get got gotten;
give gave given; go went gone goes; grow grew grown; hang hung; hear heard; hide hid hidden;
hold held; index indices; keep kept; knife knives; know knew known; lead led; learn learnt;
lend lent; lose lost; make made; man men; mean meant; meet met; mouse mice;
overcome overcame; pay paid; person people; rebuild rebuilt; rewrite rewrote rewritten;
ride rode ridden; ring rang rung; rise risen; run ran; say said; see seen; seek sought; sell sold;
send sent; shake shook shaken; shelf shelves; shoot shot; show shown; sing sang sung;
sink sank sunk; sit sat; sleep slept; speak spoke spoken; spend spent; stand stood;
steal stole stolen; stick stuck; strike struck; swim swam swum; take took taken; teach taught;
tear tore torn; tell told; think thought; throw threw thrown; tooth teeth;
undergo underwent undergone; understand understood; wake woke woken; wear wore worn; wife wives;
win won; withdraw withdrew withdrawn; woman women; write wrote written
"""
BASE_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR.split(";")) for form in forms
}
